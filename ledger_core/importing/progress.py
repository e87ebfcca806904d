"""How a long job says where it is."""


class Progress:
    """Ignores everything. Override it to draw a bar."""

    def begin(self, stage: str, total: int | None) -> None:
        """The stage before, if any, is over. The total is None where it cannot be known."""

    def reach(self, done: int) -> None:
        """This much of the current stage's total is done."""
