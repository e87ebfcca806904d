"""A member of staff, who acts as the backend does, in a few calls and within a daily limit."""

from collections import Counter

from tests.model.refusals import refuse_if

SUPPORT, DAILY_LIMITS = "support", {"GEM": 150}
_CALLS = {"Refund", "Release", "SetFrozen", "RevokeAllowances", "TopUp"}


class Support:
    """A part of `Economy`."""

    def __init__(self):
        super().__init__()
        self._is_support_calling, self._credited = False, Counter()

    def as_support(self, name, request):
        refuse_if(name not in _CALLS or "price" in request, "FORBIDDEN")
        self._is_support_calling = True
        try:
            return getattr(self, name)(None, **request)
        finally:
            self._is_support_calling = False

    def use_daily_limit(self, currency, micros):
        if self._is_support_calling:
            key = currency, self.now.date()
            refuse_if(
                self._credited[key] + micros > DAILY_LIMITS.get(currency, 0), "SPENDING_LIMIT"
            )
            self._credited[key] += micros
