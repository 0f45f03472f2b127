"""The tables of the scripts that run their own jobs, and hand their samples to standard input."""

import statistics
import sys
from collections.abc import Iterator, Sequence

from measure.samples import Samples, median_interval, percent_changes


def rails(samples: Samples) -> Iterator[str]:
    """For contrib/rails, from lines of "LINKS bandwidth VALUE"."""
    one = statistics.median_low(samples.values("one", "bandwidth"))
    yield f"{'2 Gb/s':18} {one:6.1f} MB/s"
    for links, label in (
        ("two", "2 Gb/s + 2 Gb/s"),
        ("uneven", "200 Mb/s + 2 Gb/s"),
        ("routes", "2 routes of 2 Gb/s"),
    ):
        median = statistics.median_low(samples.values(links, "bandwidth"))
        yield f"{label:18} {median:6.1f} MB/s  {median / one:.2f} of one"


def cost(samples: Samples) -> Iterator[str]:
    """For contrib/cost, from lines of "STACK CALL-RANKS INSTRUCTIONS"."""
    yield f"{'':44} {'Roceway':>8} {'UCX':>8} {'Ratio':>6}"
    for figure, label in (
        ("send-1", "MPI_Send and MPI_Recv, to itself"),
        ("isend-1", "MPI_Isend, MPI_Irecv and a wait, to itself"),
        ("isend-9", "The same with eight peers"),
    ):
        (ours,), (theirs,) = samples.values("roceway", figure), samples.values("ucx", figure)
        yield f"{label:44} {ours:8.0f} {theirs:8.0f} {ours / theirs:6.2f}"


def records_count(samples: Samples) -> Iterator[str]:
    """For contrib/bench/records, from a line of "SIDE SHARED/MODE INSTRUCTIONS" for each group."""
    sides, messages_in_group = ("bare", "usual", "report"), 256
    yield f"{'shared memory':14} {'mode':7}" + "".join(f"{side:>9}" for side in sides)
    for shared in ("on", "off"):
        for mode in ("send", "window"):
            # Timers add instructions to a group, so the group with the fewest counts.
            counts = (min(samples.values(side, f"{shared}/{mode}")) for side in sides)
            cells = "".join(f"{count / messages_in_group:9.1f}" for count in counts)
            yield f"{shared:14} {mode:7}{cells}"


def records_time(samples: Samples) -> Iterator[str]:
    """For contrib/bench/records, from lines of "SIDE HOSTS/FIGURE VALUE", round after round."""
    yield (
        "Medians, with their 95% confidence intervals. "
        "bare is in us or millions a second, the others in % of it."
    )
    for hosts in ("h1,h2", "h1:2"):
        for figure in ("latency", "rate"):
            bare = samples.values("bare", f"{hosts}/{figure}")
            for side in ("bare", "report", "usual"):
                own = samples.values(side, f"{hosts}/{figure}")
                values = own if side == "bare" else percent_changes(bare, own)
                median, (low, high) = statistics.median(values), median_interval(values)
                yield f"{hosts:6} {figure:8} {side:7} {median:8.3f}  from {low:8.3f} to {high:8.3f}"


def main(arguments: Sequence[str]) -> None:
    tables = {table.__name__: table for table in (rails, cost, records_count, records_time)}
    print(*tables[arguments[0]](Samples(sys.stdin.read())), sep="\n")
