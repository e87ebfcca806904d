"""An owner's spending limit in one currency."""

from datetime import timedelta
from zoneinfo import ZoneInfo


class SpendingLimit:
    def __init__(self):
        self.terms, self.spent = {}, []

    def _period_of(self, time):
        day = time.astimezone(ZoneInfo(self.terms["time_zone"] or "UTC")).date()
        days_in = {"PERIOD_DAY": 0, "PERIOD_WEEK": day.weekday(), "PERIOD_MONTH": day.day - 1}
        return day - timedelta(days_in[self.terms["period"]])

    def used(self, now):
        return sum(m for time, m in self.spent if self._period_of(time) == self._period_of(now))

    def allows(self, micros, now):
        return self.used(now) + micros <= self.terms["cap_micros"]
