"""Makes each call on both the service and the model, and compares the answers."""

from fleetledger.v1.types_pb2 import OrderState, Reason
from tests.model.refusals import Refusal, refuse_if
from tests.model.support import SUPPORT
from tests.support.api import Refused

GAME_SERVER_CALLS = {"Record", "Charge", "Hold", "Capture", "Release", "Refund", "Consume"}


class Fleet:
    def __init__(self, apis, model, outcomes):
        """`apis` is by caller. `outcomes` counts how calls ended."""
        self.apis, self.model, self.outcomes = apis, model, outcomes
        self.history, self._sessions = [], {}

    def call(self, name, caller=None, **request):
        expected = self._expect(name, caller, request)
        try:
            reply = getattr(self.apis[caller], name)(**request)
        except Refused as refusal:
            assert refusal.reason == expected, f"{refusal}, but the model says {expected}"
        else:
            self._compare(reply, expected)

    def batch(self, name, caller, requests):
        results = getattr(self.apis[caller], f"Batch{name}")(requests=requests).results
        for request, result in zip(requests, results, strict=True):
            expected = self._expect(name, caller, request)
            if result.HasField("refusal"):
                reason = Reason.Name(result.refusal.reason)
                assert reason == f"REASON_{expected}", f"{result}, but the model says {expected}"
            else:
                self._compare(result, expected)

    def _expect(self, name, caller, request):
        self.history.append((name, caller, request))
        # pytest shows this only when the test has failed.
        print(self.model.now, caller, name, request)
        try:
            if caller == SUPPORT:
                expected = self.model.as_support(name, request)
            else:
                refuse_if(caller and name not in GAME_SERVER_CALLS, "FORBIDDEN")
                expected = getattr(self.model, name)(caller, **request)
        except Refusal as refusal:
            self.outcomes[name, str(refusal)] += 1
            return str(refusal)
        replayed = expected.get("confirmation", expected).get("replayed")
        self.outcomes[name, "replayed" if replayed else "done"] += 1
        return expected

    def _compare(self, reply, expected):
        assert isinstance(expected, dict), f"it succeeded, but the model says {expected}"
        for name, value in expected.items():
            if name == "confirmation":
                self._compare_confirmation(reply.confirmation, value)
            else:
                assert getattr(reply, name) == value, name

    def _compare_confirmation(self, confirmation, expected):
        session, sequence = expected["place"] or (None, 0)
        assert confirmation.replayed == expected["replayed"]
        assert confirmation.available_micros == expected["available"]
        assert OrderState.Name(confirmation.order_state) == f"ORDER_STATE_{expected['state']}"
        assert confirmation.sequence == sequence
        assert bool(confirmation.transaction_id) == (session is None)
        assert self._sessions.setdefault(confirmation.session_id, session) is session
