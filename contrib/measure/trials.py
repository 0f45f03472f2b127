"""The trials of contrib/hardship, and the rows and targets of their tables."""

from collections.abc import Iterator, Sequence

from measure.samples import Samples
from measure.targets import Target, at_least, at_most, below

TRIALS = {
    "loss": "two hosts whose link loses 1% of its frames",
    "drop": "seven hosts stream to one through a bottleneck that drops; a ninth times small "
    "messages",
    "mark": "the same, and the bottleneck marks with ECN before it drops",
    "share": "one stream and one plain TCP connection share the bottleneck that drops",
}


class Report:
    """A trial's table, with a column for each stack, and the verdicts on Roceway."""

    def __init__(self, samples: Samples, stacks: Sequence[str], bottleneck_mbits: int) -> None:
        self._samples = samples
        self._stacks = stacks
        # In MB/s, as the programs measure.
        self._link = bottleneck_mbits / 8

    def render(self, trial: str) -> str:
        if trial == "loss":
            lines = self._loss()
        elif trial == "share":
            lines = self._share()
        else:
            lines = self._incast(with_marks=trial == "mark")
        head = self._line(f"{trial}: median (lowest-highest)", self._stacks)
        return "\n".join([head, *filter(None, lines)])

    def _loss(self) -> Iterator[str]:
        yield self._row("8 B latency, mean, us", "mean", ".1f")
        yield self._row("8 B latency, 99.9th percentile, us", "p999", ".0f")
        yield self._row("1 MiB bandwidth, MB/s", "bandwidth", ".0f")
        peer = self._samples.better_peer("mean")
        yield self._judge("Mean latency over the better TCP's", "mean", peer, at_most(0.02))
        peer = self._samples.better_peer("bandwidth", more_is_better=True)
        yield self._judge("Bandwidth over the better TCP's", "bandwidth", peer, at_least(0.8))

    def _share(self) -> Iterator[str]:
        yield self._row("MPI's part of the bottleneck, %", "mpi", ".1f", 100 / self._link)
        yield self._row("Plain TCP's part, %", "tcp", ".1f", 100 / self._link)
        yield self._row("Frames dropped, %", "dropped", ".2f")
        yield self._judge("MPI's part", "mpi", self._link, at_least(0.35))
        yield self._judge("MPI's part", "mpi", self._link, at_most(0.65))
        yield self._judge("Left to TCP", "tcp", self._link, at_least(0.25))

    def _incast(self, with_marks: bool) -> Iterator[str]:
        yield self._row("Goodput, % of the bottleneck", "goodput", ".1f", 100 / self._link)
        yield self._row("Slowest sender, in fair shares", "least", ".2f")
        yield self._row("Fastest sender, in fair shares", "most", ".2f")
        yield self._row("8 B round trip, median, us", "p50", ".0f")
        yield self._row("8 B round trip, 99th percentile, us", "p99", ".0f")
        yield self._row("Frames dropped, %", "dropped", ".2f")
        if with_marks:
            yield self._row("Frames marked", "marked", ".0f")
        yield self._judge("Goodput", "goodput", self._link, at_least(0.9))
        yield self._judge("Slowest sender", "least", 1, at_least(0.8))
        yield self._judge("Fastest sender", "most", 1, at_most(1.2))
        peer = self._samples.better_peer("p99")
        yield self._judge("99th percentile over the better TCP's", "p99", peer, below(1))

    @staticmethod
    def _line(label: str, cells: Sequence[str]) -> str:
        return f"{label:40}" + "".join(f"{cell:>28}" for cell in cells)

    def _row(self, label: str, figure: str, spec: str, scale: float = 1) -> str:
        def cell(stack: str) -> str:
            median, values = (
                self._samples.median(stack, figure),
                self._samples.values(stack, figure),
            )
            if median is None:
                return ""
            lowest, highest = scale * min(values), scale * max(values)
            return f"{scale * median:{spec}} ({lowest:{spec}}-{highest:{spec}})"

        return self._line(label, [cell(stack) for stack in self._stacks])

    def _judge(self, label: str, figure: str, divisor: float | None, target: Target) -> str:
        """The verdict on Roceway's median over `divisor`, or nothing if either is missing."""
        ratio = self._samples.ratio(figure, divisor)
        return "" if ratio is None else f"  {label}: {ratio:.3f} {target.verdict(ratio)}"
