"""The table that contrib/race prints for a heat, and its kinds of rows."""

import dataclasses
import statistics
from collections.abc import Iterator, Sequence
from typing import Protocol

from measure.samples import PEERS, Samples
from measure.targets import Target


def size_name(size: int) -> str:
    if size < 1 << 10:
        return f"{size} B"
    return f"{size >> 10} KiB" if size < 1 << 20 else f"{size >> 20} MiB"


@dataclasses.dataclass(frozen=True)
class Reference:
    """The stack of the fourth column, with which Roceway is compared beside the peers."""

    stack: str
    title: str
    ratio_title: str


BARE_UDP = Reference("udp", "Bare UDP", "Over bare UDP")
COLL_TUNED = Reference("roceway-tuned", "^roceway", "Over coll ^roceway")


class Row(Protocol):
    def lines(self, table: "Table") -> Iterator[str]: ...


@dataclasses.dataclass(frozen=True)
class Table:
    samples: Samples
    reference: Reference
    label_width: int
    shows_targets: bool

    def render(self, title: str, rows: Sequence[Row]) -> str:
        stacks = ["Roceway", "ob1", "UCX", self.reference.title]
        head = self.line(title, stacks, "Over the better peer", self.reference.ratio_title)
        return "\n".join([head, *(line for row in rows for line in row.lines(self))])

    def line(
        self, label: str, cells: Sequence[str] = (), over_peer: str = "", over_reference: str = ""
    ) -> str:
        medians = "".join(f"{cell:>9}" for cell in cells)
        return f"{label:{self.label_width}}{medians:36}  {over_peer:31}{over_reference}".rstrip()

    def cells(self, figure: str) -> list[str]:
        stacks = ("roceway", *PEERS, self.reference.stack)
        medians = (self.samples.median(stack, figure) for stack in stacks)
        return ["" if m is None else format(m, ".3g" if m < 100 else ".0f") for m in medians]

    def verdict(self, value: float | None, target: Target | None) -> str:
        return target.verdict(value) if value is not None and target and self.shows_targets else ""

    def judged(self, ratio: float | None, target: Target | None) -> str:
        if ratio is None:
            return ""
        return f"{ratio:.{4 if ratio < 0.1 else 2}f} {self.verdict(ratio, target)}"


@dataclasses.dataclass(frozen=True)
class Ratios:
    """A figure's medians, and Roceway's over that of the better peer and of the reference."""

    label: str
    figure: str
    over_peer: Target | None = None
    over_reference: Target | None = None
    more_is_better: bool = False

    def lines(self, table: Table) -> Iterator[str]:
        samples, figure = table.samples, self.figure
        peer = samples.better_peer(figure, self.more_is_better)
        reference = samples.median(table.reference.stack, figure)
        yield table.line(
            self.label,
            table.cells(figure),
            table.judged(samples.ratio(figure, peer), self.over_peer),
            table.judged(samples.ratio(figure, reference), self.over_reference),
        )


@dataclasses.dataclass(frozen=True)
class Absolute:
    """A figure whose target bounds Roceway's own median, and not a ratio."""

    label: str
    figure: str
    target: Target

    def lines(self, table: Table) -> Iterator[str]:
        verdict = table.verdict(table.samples.median("roceway", self.figure), self.target)
        yield table.line(self.label, table.cells(self.figure)[:-1], verdict)


@dataclasses.dataclass(frozen=True)
class OverStack:
    """Roceway's median over that of one stack, whether or not that is the better peer."""

    label: str
    figure: str
    stack: str
    target: Target

    def lines(self, table: Table) -> Iterator[str]:
        ratio = table.samples.ratio(self.figure, table.samples.median(self.stack, self.figure))
        yield table.line(self.label, over_peer=table.judged(ratio, self.target))


@dataclasses.dataclass(frozen=True)
class GeometricMean:
    """The mean of Roceway's times over the better peer's. It has no line if no peer ran."""

    label: str
    figures: Sequence[str]
    target: Target

    def lines(self, table: Table) -> Iterator[str]:
        samples = table.samples
        ratios = (samples.ratio(figure, samples.better_peer(figure)) for figure in self.figures)
        if measured := [ratio for ratio in ratios if ratio]:
            mean = statistics.geometric_mean(measured)
            yield table.line(self.label, over_peer=table.judged(mean, self.target))


@dataclasses.dataclass(frozen=True)
class Heading:
    label: str

    def lines(self, table: Table) -> Iterator[str]:
        yield self.label
