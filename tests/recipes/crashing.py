"""A reader whose program crashes after every call, and who then runs the block again."""

import re
from collections.abc import Iterator
from dataclasses import replace
from unittest import mock

import fleetledger
from tests.support.manual import Reader

_CHANGES_MONEY = re.compile(r"fleetledger (top-up|refund|freeze|undo)")


class Crash(BaseException):
    """No `except Exception` of a recipe's may survive it."""


class CrashingReader(Reader):
    """A block is run until it has made no call for the first time, and then once more.

    A crash comes after the ledger's answer and before the block sees it, and loses the names that
    the block had set. What a block prints is not checked, since a replay prints otherwise.
    """

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.crashes = 0
        self._seen = set()

    def run(self, block):
        unchecked = replace(block, shown=None, code=re.sub(r"\)  # .*", ")", block.code))
        if block.language == "sh":
            is_setup = "export " in block.code
            for _ in range(1 if is_setup else 2 if _CHANGES_MONEY.search(block.code) else 0):
                super().run(unchecked)
            return
        self._seen.clear()
        names, connect, finished = self.names, fleetledger.Client, 0
        with mock.patch("fleetledger.Client", lambda *to: _Client(connect(*to), self._called)):
            while finished < 2:
                self.names = dict(names)
                try:
                    super().run(unchecked)
                    finished += 1
                except Crash:
                    self.crashes += 1

    def _called(self, call):
        if call not in self._seen:
            self._seen.add(call)
            raise Crash


class _Client:
    def __init__(self, client, called):
        self.real, self._called = client, called

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.real.close()

    def __getattr__(self, name):
        def call(*arguments, **options):
            arguments = [list(each) if isinstance(each, Iterator) else each for each in arguments]
            try:
                return getattr(self.real, name)(*arguments, **options)
            finally:
                self._called(repr((name, arguments, options)))

        return call
