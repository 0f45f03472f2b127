"""Compares the offset and size of every field that src/uct describes with UCX's private headers.

The UCX is that of the `ucx_info` in PATH. Its source is Debian's, unless UCX_SOURCE_DIR names the
folder `src` of another.
"""

import dataclasses
import os
import re
import shlex
from pathlib import Path

import pytest

from support.debian_packages import unpack_source
from support.machine import ROOT

DESCRIPTIONS = ROOT / "src/uct"

# UCX's headers are C, so a C program measures them and prints the assertions for ours.
MEASURING_PROGRAM = r"""
#include "config.h"
#include <stddef.h>
#include <stdio.h>
#include <uct/base/uct_iface.h>
#include <uct/base/uct_md.h>
#define EXPECT(claim, value) printf("static_assert(%s %zu);\n", claim, value)
_Static_assert(offsetof(uct_worker_t, progress_q.fast_elems) == 0,
               "a worker starts with its pollers");
int main(void) {
  STATEMENTS
}
"""

STRUCTURE = re.compile(
    r"^(?P<indent> *)struct (?P<name>\w+)(?P<remark>.*)\n(?P<body>(?:.*\n)*?) *};", re.MULTILINE
)


@dataclasses.dataclass(frozen=True)
class Structure:
    """One of our descriptions. The comment behind its name ends with UCX's name for it."""

    name: str
    remark: str
    lines: list[str]

    def statements(self):
        """The C statements that print the assertions on this structure."""
        ours, theirs = self.name, self.remark.split()[-1]
        # Ours may be shorter only where we use just its start, and longer where we allocate it.
        relation = "=="
        if "The start of" in self.remark:
            relation = "<="
        elif "Room for" in self.remark:
            relation = ">="
        yield f'EXPECT("sizeof({ours}) {relation}", sizeof({theirs}));'
        for line in self.lines:
            if "Only in some builds" not in line:
                field = field_name(line)
                other = line.split()[-1] if "//" in line else field
                yield f'EXPECT("offsetof({ours}, {field}) ==", offsetof({theirs}, {other}));'
                yield f'EXPECT("sizeof({ours}::{field}) ==", sizeof((({theirs}*)0)->{other}));'
        # A structured binding compiles only if no field has been overlooked.
        names = ",".join(map(field_name, self.lines))
        yield f'puts("void name_all({ours}& all) {{ auto& [{names}] = all; }}");'


def field_name(line):
    function_pointer = re.match(r"[^(=]*\(\*(\w+)\)", line)
    return function_pointer[1] if function_pointer else re.split(" =|;", line)[0].split()[-1]


def structures_of(minor):
    """Our descriptions for UCX 1.`minor`. A later release's replaces that of an earlier one."""
    releases = {
        int(header.stem.removeprefix("1_")): header
        for header in DESCRIPTIONS.glob("releases/1_*.h")
    }
    headers = [releases[release] for release in sorted(releases) if release <= minor]
    structures = {}
    for header in [DESCRIPTIONS / "layout.h", *headers]:
        for found in STRUCTURE.finditer(header.read_text()):
            name = (f"Release<{minor}>::" if found["indent"] else "") + found["name"]
            structures[name] = Structure(name, found["remark"], found["body"].splitlines())
    return structures.values()


def make_variable(build, name):
    makefile = (build.folder / "Makefile").read_text()
    return shlex.split(re.search(rf"^{name} =(.*)", makefile, re.MULTILINE)[1])


@pytest.fixture
def ucx_source():
    given = os.environ.get("UCX_SOURCE_DIR")
    return Path(given).resolve() if given else unpack_source("libucx-dev") / "src"


@pytest.mark.quick
def test_our_layouts_match_the_private_headers_of_ucx(system, build, ucx_source):
    system.require("ucx_info", "ucx-utils")
    config = system.run("ucx_info", "-b").stdout
    minor = int(re.search(r'#define PACKAGE_VERSION +"1\.(\d+)', config)[1])
    statements = [line for structure in structures_of(minor) for line in structure.statements()]
    assert statements
    (system.folder / "config.h").write_text(config)
    program = MEASURING_PROGRAM.replace("STATEMENTS", "\n  ".join(statements))
    (system.folder / "measure.c").write_text(program)

    ucx_flags = make_variable(build, "UCX_CFLAGS")
    options = ["-w", "-O1", "-D_GNU_SOURCE", "-DHAVE_CONFIG_H", "-I.", f"-I{ucx_source}"]
    system.run(*make_variable(build, "CC"), *options, *ucx_flags, "measure.c", "-o", "measure")
    (system.folder / "compare.cc").write_text(
        f'#include "uct/releases/1_{minor}.h"\n'
        "using namespace roceway::uct::abi;\n" + system.run("./measure").stdout
    )
    options = ["-std=c++20", "-fsyntax-only", f"-I{ROOT / 'src'}"]
    system.run(*make_variable(build, "CXX"), *options, *ucx_flags, "compare.cc")
