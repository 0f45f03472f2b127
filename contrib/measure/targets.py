"""The bounds that a figure or a ratio should keep."""

import dataclasses
import operator
from collections.abc import Callable


@dataclasses.dataclass(frozen=True)
class Target:
    words: str
    holds: Callable[[float, float], bool]
    limit: float

    def verdict(self, value: float) -> str:
        result = "met" if self.holds(value, self.limit) else "MISSED"
        return f"({self.words} {self.limit:g}: {result})"


def below(limit: float) -> Target:
    return Target("below", operator.lt, limit)


def at_most(limit: float) -> Target:
    return Target("at most", operator.le, limit)


def at_least(limit: float) -> Target:
    return Target("at least", operator.ge, limit)
