"""The heats of contrib/race: their hosts, their stacks, and the rows and targets of their tables.

contrib/bench/heat has the command that each heat runs.
"""

import dataclasses
import os
from collections.abc import Iterator, Sequence

from measure.samples import Samples
from measure.table import (
    BARE_UDP,
    COLL_TUNED,
    Absolute,
    GeometricMean,
    Heading,
    OverStack,
    Ratios,
    Row,
    Table,
    size_name,
)
from measure.targets import Target, at_least, at_most, below

# From 1 B to 4 MiB.
SIZES = [1 << power for power in range(23)]


@dataclasses.dataclass(frozen=True)
class Heat:
    name: str
    help: str
    rows: Sequence[Row]
    hosts: int = 2
    mtu: int = 9000
    small_socket_buffer: bool = False
    offload: bool = True
    has_bare_udp: bool = False
    # In a heat of Roceway's own collectives, the peers run once with each of these modules.
    coll_modules: Sequence[str] = ()
    packages: Sequence[str] = ()
    label_width: int = 30

    def entrants(self, stack: str) -> list[str]:
        """The forms in which a stack runs, as contrib/bench/heat names them."""
        if stack == "udp":
            return [stack] if self.has_bare_udp else []
        if not self.coll_modules:
            return [stack]
        if stack == "roceway":
            return [stack, COLL_TUNED.stack]
        return [f"{stack}-{module}" for module in self.coll_modules]

    def report(self, samples: Samples, shows_targets: bool = True) -> str:
        reference = COLL_TUNED if self.coll_modules else BARE_UDP
        table = Table(samples, reference, self.label_width, shows_targets)
        return table.render(self.name, self.rows)


def pair_rows(
    latency: Target | None = None,
    latency_over_udp: Target | None = None,
    bandwidth: Target | None = None,
    rate: Target | None = None,
) -> list[Row]:
    return [
        Ratios("8 B latency, us", "latency", latency, latency_over_udp),
        Ratios("1 MiB bandwidth, MB/s", "bandwidth", bandwidth, more_is_better=True),
        Ratios("8 B messages, millions/s", "rate", rate, more_is_better=True),
    ]


def size_rows() -> Iterator[Row]:
    for size in SIZES:
        yield Ratios(f"{size_name(size)} latency, us", f"latency-{size}", at_most(1))
    large = [size for size in SIZES if size >= 1024]
    figures = [f"latency-{size}" for size in large]
    yield GeometricMean("  Geometric mean from 1 KiB", figures, at_most(0.85))
    for size in (1, 4, 16, 64, 256, *large):
        target = at_least(1.3) if size >= 65536 else at_least(1) if size >= 4096 else None
        label = f"{size_name(size)} bandwidth, MB/s"
        yield Ratios(label, f"bandwidth-{size}", target, more_is_better=True)


def crowd_rows() -> Iterator[Row]:
    has_one_kind_of_endpoint = os.environ.get("ROCEWAY_ENDPOINTS", "").lower() in ("rc", "ud")
    target = at_most(1.5 if has_one_kind_of_endpoint else 1)
    sizes = (8, 1000, 16000, 65536)
    yield Ratios("First contact of 108, ms", "contact-108", at_most(1.25))
    yield Ratios("First contact of 48, ms", "contact-48")
    for size in sizes:
        yield Ratios(f"All-to-all of {size} B, ms", f"alltoall-{size}", target)
    for size in sizes:
        yield Ratios(f"  {size} B once more, ms", f"again-{size}", target)
    yield Ratios("47 ranks to one, ms", "incast", at_most(1))
    yield Ratios("  While they nap, ms", "incast-napping", at_most(1))
    yield Heading("Packets that carry no data, %")
    for size in sizes:
        yield Absolute(f"  All-to-all of {size} B", f"alltoall-{size}-control", at_most(20))
    for size in sizes:
        yield Absolute(f"  {size} B once more", f"again-{size}-control", at_most(20))
    yield Absolute("  47 ranks to one", "incast-control", at_most(20))


def collective_rows(names: Sequence[str], sizes: Sequence[int], target: Target) -> list[Row]:
    return [
        Ratios(f"{size_name(size)} {name}, us", f"{name}-{size}", target)
        for name in names
        for size in sizes
    ]


def all_collective_rows() -> Iterator[Row]:
    names = (
        *("allreduce", "reduce", "bcast", "reduce-scatter", "reduce-scatter-block"),
        *("allgather", "allgatherv", "alltoall", "alltoallv", "alltoallw"),
        *("gather", "gatherv", "scatter", "scatterv"),
    )
    sizes, target = [4**power for power in range(1, 11)], at_most(1.05)
    for prefix in ("", "i"):
        yield Ratios(f"{prefix}barrier, us", f"{prefix}barrier-0", target)
        yield from collective_rows([prefix + name for name in names], sizes, target)


PAIR_ROWS = pair_rows(
    latency=at_most(0.8), latency_over_udp=at_most(1.15), bandwidth=at_least(1.3), rate=at_least(10)
)
COMMUNICATOR_ROWS = [
    Ratios("The first MPI_Comm_dup, us", "first-dup", over_reference=at_most(1.1)),
    Ratios("MPI_Comm_dup and free, us", "dup", over_reference=at_most(1.1)),
    Ratios("MPI_Comm_split and free, us", "split", over_reference=at_most(1.1)),
    Ratios("  With a barrier on it, us", "split-and-use", over_reference=at_most(1.1)),
]
# With one rank on each host, coll/han steps aside.
ONE_RANK_A_HOST, SHARED_HOSTS = ["tuned"], ["tuned", "han"]

_HEATS = [
    Heat(
        "pair",
        "latency, bandwidth and message rate between two hosts, at MTU 9000 (the default)",
        PAIR_ROWS,
        has_bare_udp=True,
    ),
    Heat("mtu-1500", "the same at MTU 1500", PAIR_ROWS, mtu=1500, has_bare_udp=True),
    Heat(
        "capped",
        "the same with the socket buffer of a host that caps it at 212,992 bytes. That cap does "
        "not bind TCP",
        PAIR_ROWS,
        small_socket_buffer=True,
        has_bare_udp=True,
    ),
    Heat(
        "plain",
        "the same with both, as on hosts that nobody has tuned",
        PAIR_ROWS,
        mtu=1500,
        small_socket_buffer=True,
        has_bare_udp=True,
    ),
    Heat(
        "no-offload",
        "the same where the link carries single frames, so the kernel splits every batch",
        pair_rows(),
        offload=False,
        has_bare_udp=True,
    ),
    Heat(
        "one-host",
        "the same through shared memory",
        pair_rows(latency=at_most(1.05), bandwidth=at_least(0.95)),
    ),
    Heat("sizes", "latency and bandwidth from 1 B to 4 MiB", [*size_rows()], has_bare_udp=True),
    Heat(
        "patterns",
        "halo exchanges, bursts, a wavefront and a transpose, with every byte checked",
        [
            Ratios("Halo of 2 KiB faces, us", "halo-small", at_most(0.6)),
            Ratios("Halo of 32 KiB faces, us", "halo-large", at_most(0.9)),
            Ratios("Changing bursts, us", "bursts"),
            Ratios("Send 32 KiB and compute, us", "wavefront", at_most(1)),
            Ratios("Transpose of 1 MiB, us", "transpose", at_most(0.9)),
        ],
    ),
    Heat(
        "crowd",
        "first contact of 108 ranks; all-to-all and incast of 48. They share six hosts. Set "
        "ROCEWAY_ENDPOINTS to race one kind of endpoint",
        [*crowd_rows()],
        hosts=6,
    ),
    Heat(
        "throng",
        "first contact of 216 ranks",
        [Ratios("First contact of 216, ms", "contact-216", at_most(1.25))],
        hosts=6,
    ),
    Heat(
        "collectives",
        "allreduce, all-to-all and broadcast",
        collective_rows(["allreduce", "alltoall", "bcast"], [8, 65536], at_most(1)),
    ),
    Heat(
        "allreduce",
        "allreduces of 1 MiB and 64 MiB, and the making of a communicator. In this heat and the "
        "next four, Roceway also runs with coll/tuned. Where ranks share hosts, each peer counts "
        "with the better of coll/tuned and coll/han",
        [*collective_rows(["allreduce"], [1 << 20, 64 << 20], at_most(0.8)), *COMMUNICATOR_ROWS],
        coll_modules=ONE_RANK_A_HOST,
    ),
    Heat(
        "iallreduce",
        "an MPI_Iallreduce of 4 MiB at 2 Gb/s, with as much computation",
        [
            Ratios("4 MiB MPI_Iallreduce alone, us", "alone"),
            Ratios("With computation, us", "step", at_most(0.65)),
        ],
        coll_modules=ONE_RANK_A_HOST,
    ),
    Heat(
        "two-levels",
        "barrier, small allreduce and small all-to-alls of 48 ranks on six hosts",
        [
            Ratios("Barrier, us", "barrier-0", at_most(0.7)),
            Ratios("8 B allreduce, us", "allreduce-8", at_most(0.7)),
            Ratios("8 B all-to-all, us", "alltoall-8", at_most(0.4)),
            Ratios("128 B all-to-all, us", "alltoall-128", at_most(0.4)),
            Ratios("1 KiB all-to-all, us", "alltoall-1024", at_most(0.4)),
            *COMMUNICATOR_ROWS,
        ],
        hosts=6,
        coll_modules=SHARED_HOSTS,
    ),
    Heat(
        "all-sizes",
        "fifteen collectives, blocking and not, from 4 B to 1 MiB",
        [*all_collective_rows()],
        coll_modules=ONE_RANK_A_HOST,
        label_width=36,
    ),
    Heat(
        "all-sizes-2x2",
        "the same with two ranks on each host, which share its core",
        [*all_collective_rows()],
        coll_modules=SHARED_HOSTS,
        label_width=36,
    ),
    Heat(
        "one-sided",
        "put, get, fetch-and-op, and a lock on a target that computes",
        [
            Ratios("8 B put and flush, us", "put", at_most(0.95)),
            Ratios("8 B get and flush, us", "get", at_most(0.7)),
            Ratios("Fetch-and-op and flush, us", "fetch", at_most(0.7)),
            Ratios("Lock, get, unlock, ms", "busy", at_most(0.005)),
            Absolute("Computing beside a window", "idle", below(1.01)),
            Absolute("Other threads' share", "others", below(0.01)),
        ],
    ),
    Heat(
        "overlap",
        "how much of a 4 MiB transfer at 2 Gb/s hides behind computation",
        [
            Ratios("4 MiB transfer alone, ms", "transfer"),
            Absolute("Hidden, %", "hidden", at_least(80)),
        ],
    ),
    Heat(
        "start",
        "MPI_Init and MPI_Finalize",
        [
            Ratios("MPI_Init and MPI_Finalize, ms", "start"),
            OverStack("  Over UCX", "start", "ucx", at_most(1)),
        ],
    ),
    Heat(
        "applications",
        "HPC Challenge, LAMMPS and three of ScaLAPACK's tests, which it installs",
        [
            Ratios("HPC Challenge, s", "hpcc", at_most(1)),
            Ratios("  MPIRandomAccess, MUP/s", "updates", at_least(1.1), more_is_better=True),
            Ratios("  Random ring latency, us", "ring", at_most(0.9)),
            Ratios("LAMMPS melt, s", "lammps", at_most(1)),
            Ratios("ScaLAPACK's LU test, s", "lu", at_most(1)),
            Ratios("  Its Cholesky test, s", "llt", at_most(1)),
            Ratios("  Its QR test, s", "qr", at_most(1)),
        ],
        packages=["hpcc", "lammps", "lammps-examples", "scalapack-mpi-test"],
    ),
    Heat(
        "long-runs",
        "LAMMPS, GROMACS and ScaLAPACK for about ten seconds each, which it installs",
        [
            Ratios("LAMMPS melt, s", "lammps", below(1)),
            Ratios("GROMACS water, s", "gromacs", below(1)),
            Ratios("ScaLAPACK's LU test, s", "lu", below(1)),
        ],
        packages=["lammps", "lammps-examples", "scalapack-mpi-test", "gromacs"],
    ),
    # contrib/cost runs this heat, and prints a table of its own.
    Heat(
        "nic", "instructions for a small message on Soft-RoCE, against UCX's: see contrib/cost", []
    ),
]
HEATS = {heat.name: heat for heat in _HEATS}
