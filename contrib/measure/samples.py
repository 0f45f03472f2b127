"""The measured values, and their statistics."""

import csv
import math
import statistics
from collections.abc import Iterable, Iterator, Sequence

PEERS = ("ob1", "ucx")
# Open MPI's modules for collectives. The stack "ob1-han" is ob1 with coll/han.
COLL_MODULES = ("tuned", "han")


def read_values(text: str) -> Iterator[tuple[list[str], float]]:
    """The words and the number of each line that ends in a number, such as "latency 6.4"."""
    for row in csv.reader(text.splitlines(), delimiter=" ", quoting=csv.QUOTE_NONE):
        try:
            value = float(row[-1])
        except (IndexError, ValueError):
            continue
        if math.isfinite(value):
            yield row[:-1], value


class Samples:
    """What each stack measured for each figure, in the order of the rounds."""

    def __init__(self, text: str = "") -> None:
        self._values: dict[tuple[str, str], list[float]] = {}
        self.read(text)

    def read(self, text: str) -> None:
        """Adds the lines of the form "STACK FIGURE VALUE"."""
        for words, value in read_values(text):
            if len(words) == 2:
                self.add(words[0], words[1], value)

    def add(self, stack: str, figure: str, value: float) -> None:
        self._values.setdefault((stack, figure), []).append(value)

    def values(self, stack: str, figure: str) -> Sequence[float]:
        return self._values.get((stack, figure), [])

    def median(self, stack: str, figure: str) -> float | None:
        """A peer that ran with several modules for its collectives counts with the fastest."""
        if values := self.values(stack, figure):
            return statistics.median(values)
        if stack not in PEERS:
            return None
        return min(
            self._medians((f"{stack}-{name}" for name in COLL_MODULES), figure), default=None
        )

    def better_peer(self, figure: str, more_is_better: bool = False) -> float | None:
        best = max if more_is_better else min
        return best(self._medians(PEERS, figure), default=None)

    def ratio(self, figure: str, divisor: float | None) -> float | None:
        """Roceway's median over `divisor`, if both were measured."""
        median = self.median("roceway", figure)
        return median / divisor if median is not None and divisor else None

    def _medians(self, stacks: Iterable[str], figure: str) -> list[float]:
        """Leaves out a median of zero too, as it can divide nothing."""
        return [median for stack in stacks if (median := self.median(stack, figure))]


def percent_changes(before: Sequence[float], after: Sequence[float]) -> list[float]:
    """Compares the values of the same round, which met the same speed of the machine."""
    return [100 * (new / old - 1) for old, new in zip(before, after, strict=True)]


def median_interval(values: Sequence[float]) -> tuple[float, float]:
    """The median's 95% confidence interval, whatever the distribution of the values.

    The number of values below the true median is binomial, with a standard deviation of
    sqrt(n) / 2. The interval reaches 1.96 of those from the middle rank.
    """
    ordered, n = sorted(values), len(values)
    rank = max(1, int((n + 1) / 2 - 0.98 * math.sqrt(n)))
    return ordered[rank - 1], ordered[-rank]
