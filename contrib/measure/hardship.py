"""contrib/hardship: runs the rounds of each trial, and prints its table."""

import argparse
import os
from collections.abc import Sequence

from measure import command, machine
from measure.command import Failure
from measure.samples import Samples, read_values
from measure.trials import TRIALS, Report

LOSSY_MTU = 9000
# At this MTU a full frame of the engine's and one of TCP's have the same size. That matters
# because the rule that marks with ECN counts frames.
CROWDED_MTU = 4192


def parse_options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = command.Parser(
        "hardship",
        "trial",
        "Runs each stack in turn, round after round, and prints the medians. The trials (all by "
        "default):",
        TRIALS,
    )
    add = parser.add_argument
    add(
        "--seconds",
        metavar="S",
        type=command.seconds(lowest=0.1),
        default=3,
        help="time for each figure in each round (%(default)s)",
    )
    add(
        "--rate",
        metavar="MBITS",
        type=command.number("--rate", 10, 99999),
        default=1000,
        help="of the bottleneck (%(default)s)",
    )
    add(
        "--queue",
        metavar="KIB",
        type=command.number("--queue", 10, 99999),
        default=128,
        help="before the bottleneck (%(default)s)",
    )
    add(
        "--tcp",
        metavar="NAME",
        type=command.matching("--tcp", "[a-z0-9_]+", "a name such as cubic"),
        help="TCP's congestion control (the host's)",
    )
    add(
        "--plain",
        action="store_true",
        help="hosts that nobody has tuned: MTU 1500, and socket buffers of 212,992 bytes",
    )
    add(
        "--routed",
        action="store_true",
        help="each host is a subnet of its own, so Roceway spreads a stream over flows",
    )
    parser.add_common_options(rounds=3, stacks=["roceway", "ob1", "ucx"])
    return parser.parse_intermixed_args(arguments)


def launcher(stack: str, build: machine.Build) -> Sequence[object]:
    if stack == "roceway":
        return [build.prefix / "bin/roceway", "run", "mpirun"]
    if stack == "ob1":
        return ["mpirun", "--mca", "pml", "ob1", "--mca", "btl", "tcp,vader,self"]
    return [
        *("mpirun", "--mca", "pml", "ucx", "--mca", "pml_ucx_tls", "any"),
        *("--mca", "pml_ucx_devices", "any", "-x", "UCX_TLS=tcp,self"),
    ]


def run_once(
    trial: str, stack: str, options: argparse.Namespace, build: machine.Build
) -> tuple[int, str]:
    program, seconds = build.folder / "contrib/bench/hardship", f"{options.seconds:g}"
    # Daemons that leave the session would also leave its share of the processors.
    variables = {"OMPI_MCA_orte_leave_session_attached": 1, "NO_OFFLOAD": 1, "MTU": CROWDED_MTU}
    if trial == "loss":
        variables |= {"HOSTS": 2, "MTU": LOSSY_MTU, "LOSS": 10}
        job = [machine.ROOT / "contrib/lab/pin", program, "loss", seconds]
    elif trial == "share":
        variables |= {"HOSTS": 3}
        job = [program, "share", seconds, "10.77.0.1"]
    else:
        variables |= {"HOSTS": 9}
        job = [program, "incast", seconds]
    if options.plain:
        variables["MTU"] = machine.PLAIN_MTU
    fabric = [options.rate, options.queue, options.tcp or "", "1" if options.routed else ""]
    return machine.on_test_hosts(
        variables,
        [
            *(machine.ROOT / "contrib/bench/trial", *fabric, trial),
            *machine.time_limit(60 + 10 * int(options.seconds)),
            *(*launcher(stack, build), "-np", variables["HOSTS"], *job),
        ],
    )


def read_figures(output: str) -> dict[str, float]:
    """The "FIGURE VALUE" lines of one run, and the share of frames that the bottleneck dropped."""
    figures = {words[0]: value for words, value in read_values(output) if len(words) == 1}
    if arrived := figures.pop("forwarded", 0) + (discarded := figures.pop("discarded", 0)):
        figures["dropped"] = 100 * discarded / arrived
    return figures


def run_rounds(trial: str, options: argparse.Namespace, build: machine.Build) -> Samples:
    samples = Samples()
    for number in range(1, options.rounds + 1):
        for stack in options.stacks:
            status, output = run_once(trial, stack, options, build)
            if status != 0:
                message = f"{stack} ended with status {status} in round {number} of {trial}"
                raise Failure(f"{message}: {output}" if output else message)
            if not (figures := read_figures(output)):
                raise Failure(f"{stack} gave no figures: {output}")
            for figure, value in figures.items():
                samples.add(stack, figure, value)
    return samples


def main(arguments: Sequence[str]) -> None:
    options = parse_options(arguments)
    if options.plain:
        os.environ.update(machine.PLAIN_SOCKET_BUFFER)
    build = machine.prepare_build(options.build, options.prefix, "hardship")
    machine.print_conditions(
        f"TCP: {options.tcp or machine.sysctl('net.ipv4.tcp_congestion_control')}. "
        f"Bottleneck: {options.rate} Mb/s with a queue of {options.queue} KiB. "
        f"Medians of {options.rounds} rounds of {options.seconds:g} s."
    )
    for trial in options.trials or TRIALS:
        samples = run_rounds(trial, options, build)
        print(f"\n{Report(samples, options.stacks, options.rate).render(trial)}")
