"""contrib/race: runs the rounds of each heat, and prints its table."""

import argparse
import collections
import importlib
import importlib.util
from collections.abc import Sequence
from pathlib import Path

from measure import command, machine
from measure.command import Failure
from measure.heats import HEATS, Heat
from measure.samples import Samples


def osu_folder(value: str) -> Path:
    if not value or not any(path.is_file() for path in Path(value).rglob("osu_latency")):
        raise Failure(f"there is no osu_latency under {value}")
    return Path(value).resolve()


def parse_options(arguments: Sequence[str]) -> argparse.Namespace:
    parser = command.Parser(
        "race",
        "heat",
        "Runs the stacks in turns, round after round, and prints the medians and Roceway's ratios. "
        "The heats:",
        {name: heat.help for name, heat in HEATS.items()} | {"all": "all of them"},
    )
    add = parser.add_argument
    add("--plain", action="store_true", help="run every heat on plain hosts")
    add("--no-targets", action="store_true", help="print no targets")
    add(
        "--seconds",
        metavar="S",
        type=command.seconds(lowest=0.01),
        default=0.3,
        help="time for each figure in each round (%(default)s). Each of the sizes gets a tenth",
    )
    add(
        "--osu",
        metavar="DIR",
        type=osu_folder,
        help="take sizes and collectives from the OSU micro-benchmarks installed under DIR",
    )
    add("--plot", metavar="FILE", type=Path, help="draw the sizes as SVG (race.svg with `all`)")
    parser.add_common_options(rounds=5, stacks=["roceway", "ob1", "ucx", "udp"])

    options = parser.parse_intermixed_args(arguments)
    if "all" in options.heats:
        options.heats, options.plot = list(HEATS), options.plot or Path("race.svg")
    options.heats = options.heats or ["pair"]
    if options.plot and "sizes" not in options.heats:
        raise Failure("--plot draws the heat sizes; name that too")
    return options


def run_rounds(heat: Heat, options: argparse.Namespace, build: machine.Build) -> Samples:
    entrants = collections.deque(name for stack in options.stacks for name in heat.entrants(stack))
    if not entrants:
        raise Failure(f"bare UDP cannot run {heat.name}; name another stack")
    variables = {
        "HOSTS": heat.hosts,
        "MTU": machine.PLAIN_MTU if options.plain else heat.mtu,
        "NO_OFFLOAD": int(not heat.offload),
        **(machine.PLAIN_SOCKET_BUFFER if options.plain or heat.small_socket_buffer else {}),
    }
    one_round = [
        *machine.time_limit(300 + 40 * int(options.seconds)),
        machine.ROOT / "contrib/bench/round",
        *(heat.name, f"{options.seconds:g}", build.folder, build.prefix, options.osu or ""),
    ]
    samples = Samples()
    for number in range(1, options.rounds + 1):
        status, output = machine.on_test_hosts(variables, [*one_round, *entrants])
        if status != 0:
            message = f"round {number} of {heat.name} ended with status {status}"
            raise Failure(f"{message}: {output}" if output else message)
        samples.read(output)
        entrants.rotate(-1)  # No stack is always the first.
    return samples


def install_plotting_library() -> None:
    if not importlib.util.find_spec("pygal"):
        machine.build_sh('install_packages "${plot_packages[@]}"')
        importlib.invalidate_caches()
    if not importlib.util.find_spec("pygal"):
        raise Failure("the plot needs the Python library pygal; install it for /usr/bin/python3")


def write_plot(samples: Samples, file: Path) -> None:
    from measure import plot  # Its library may be missing until a plot is asked for.

    try:
        file.write_bytes(plot.draw(samples))
    except OSError as error:
        raise Failure(f"cannot write {file}: {error.strerror}") from error


def main(arguments: Sequence[str]) -> None:
    options = parse_options(arguments)
    if machine.cores() < 2:
        raise Failure("the two ranks need a core each, and there is only one")
    build = machine.prepare_build(options.build, options.prefix, "pair")
    heats = [HEATS[name] for name in options.heats]
    for heat in heats:
        if heat.packages:
            machine.build_sh(f"install_packages {' '.join(heat.packages)}")
    if options.plot:
        install_plotting_library()

    machine.print_conditions(
        f"Test hosts over veth, with net.core.rmem_max at {machine.sysctl('net.core.rmem_max')}. "
        f"Medians of {options.rounds} rounds.",
        *(["Plain hosts: MTU 1500, and socket buffers of 212,992 bytes."] if options.plain else []),
    )
    for heat in heats:
        if heat.name == "nic":
            print()
            machine.run(machine.ROOT / "contrib/cost", build.folder, build.prefix)
            continue
        samples = run_rounds(heat, options, build)
        print(f"\n{heat.report(samples, shows_targets=not options.no_targets)}")
        if heat.name == "sizes" and options.plot:
            write_plot(samples, options.plot)
