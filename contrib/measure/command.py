"""What the command lines of contrib/race and contrib/hardship have in common."""

import argparse
import re
import textwrap
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import NoReturn


class Failure(Exception):
    """Ends the command with this message and the status 2."""


def refuse(what: str, value: str, allowed: str) -> NoReturn:
    raise Failure(f'{what} "{value}" is not allowed; allowed: {allowed}')


def matching(what: str, pattern: str, allowed: str) -> Callable[[str], str]:
    """A type for argparse: text that matches the pattern."""
    return lambda value: value if re.fullmatch(pattern, value) else refuse(what, value, allowed)


def one_of(what: str, names: Collection[str]) -> Callable[[str], str]:
    return matching(what, "|".join(names), ", ".join(names))


def number(what: str, lowest: int, highest: int) -> Callable[[str], int]:
    def parse(value: str) -> int:
        if not re.fullmatch("[1-9][0-9]*", value) or not lowest <= int(value) <= highest:
            refuse(what, value, f"{lowest} to {highest}")
        return int(value)

    return parse


def seconds(lowest: float) -> Callable[[str], float]:
    def parse(value: str) -> float:
        if not re.fullmatch(r"[0-9]*\.?[0-9]+", value) or not lowest <= float(value) < 100:
            refuse("--seconds", value, f"{lowest} to 99")
        return float(value)

    return parse


def absolute_path(value: str) -> Path:
    return Path(value).resolve()


class Parser(argparse.ArgumentParser):
    """Takes options, and names from `contests`: the heats or the trials, each with its help."""

    def __init__(self, program: str, kind: str, summary: str, contests: Mapping[str, str]) -> None:
        indent = " " * (max(map(len, contests)) + 3)
        listing = "\n".join(
            textwrap.fill(
                text, 100, initial_indent=f"  {name}".ljust(len(indent)), subsequent_indent=indent
            )
            for name, text in contests.items()
        )
        super().__init__(
            usage=f"contrib/{program} [OPTION]... [{kind.upper()}]...",
            description=f"{textwrap.fill(summary, 100)}\n\n{listing}",
            epilog="A missed target does not change the status.",
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=100),
        )
        name = one_of(f"the {kind}", contests)
        self.add_argument(f"{kind}s", nargs="*", type=name, help=argparse.SUPPRESS)

    def add_common_options(self, rounds: int, stacks: Sequence[str]) -> None:
        stack, some = f"({'|'.join(stacks)})", f"some of {','.join(stacks)}"
        checked = matching("--stacks", f"{stack}(,{stack})*", some)
        add = self.add_argument
        add(
            "--rounds",
            metavar="N",
            type=number("--rounds", 1, 999),
            default=rounds,
            help="rounds (%(default)s)",
        )
        add(
            "--stacks",
            metavar="LIST",
            type=lambda value: checked(value).split(","),
            default=stacks,
            help=f"{some} (all)",
        )
        add(
            "--build",
            metavar="DIR",
            type=absolute_path,
            help="a build to use (otherwise build/plain is brought up to date)",
        )
        add(
            "--prefix",
            metavar="DIR",
            type=absolute_path,
            help="where that build is installed (DIR/prefix)",
        )

    def error(self, message: str) -> NoReturn:
        raise Failure(message)
