"""`python planted.py FAULT serve ...` runs the server with a fault patched in."""

import itertools
import sys
import time
import types
import uuid


def confirm_before_commit():
    from ledger_core.commit.committer import Committer
    from ledger_core.commit.write import Batch, write
    from ledger_core.postgres.database import Mode
    from ledger_core.rules.needs import Features
    from ledger_core.rules.purchases import Purchases

    def hurried(self, requests, *_):
        for request in requests:
            config = self._tenants.config(request.caller.tenant_id)
            with self._database.transaction(config.tenant_id, Mode.COMMIT) as tx:
                features = Features(offers=True, buyer_limits=True, lots=True)
                (written,) = write(tx, [Batch(config, request.operations, range(16), features)])
                if isinstance(written, Exception):
                    raise written
                # Only sales, or a client's next call could be refused for coming too soon.
                if is_early := isinstance(request.operations[0], Purchases):
                    request.finish(written.outcomes)
            if not is_early:
                request.finish(written.outcomes)
        return []

    Committer._commit = hurried


def forget_order_ids():
    from ledger_core.rules.purchases import Purchases

    def forgetful(self, *args, original=Purchases.__init__, **more):
        original(self, *args, **more)
        self.keys = [uuid.uuid4().hex for _ in self.keys]

    Purchases.__init__ = forgetful


def refuse_after_commit():
    from ledger_core.errors import Reason, Refusal
    from ledger_core.ledger import Context
    from ledger_core.rules.purchases import Charges

    def fickle(self, operation, answer, original=Context.start):
        refusal = Refusal(Reason.INSUFFICIENT_FUNDS, "planted")
        original(
            self, operation, lambda real: answer(refusal if type(operation) is Charges else real)
        )

    Context.start = fickle


def skip_an_event():
    from ledger_core.reports import feed

    pages = itertools.count()

    def leaky(*args, original=feed.events, **more):
        page = original(*args, **more)
        if len(page.items) > 1 and next(pages) == 0:
            page.items.pop()
        return page

    feed.events = leaky


def wrong_clock(seconds):
    import grpc._server

    from fleetledger_server.transports import grpc_calls

    # gRPC compares these readings with those of its C core, which this cannot shift.
    unshifted = types.SimpleNamespace(**vars(time))
    grpc._server.time = grpc._cython.cygrpc.time = grpc_calls.time = unshifted
    true_time, true_nanos = time.time, time.time_ns
    time.time = lambda: true_time() + int(seconds)
    time.time_ns = lambda: true_nanos() + int(seconds) * 10**9


def command(fault):
    return [sys.executable, "-P", __file__, fault]


if __name__ == "__main__":
    name, *arguments = sys.argv.pop(1).split("=")
    globals()[name](*arguments)

    from fleetledger_server.cli import main

    main()
