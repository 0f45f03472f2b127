"""The linters. Each has a low priority, so that it runs while other tests wait."""

import collections
import os
import re
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.downloads import from_conda_forge
from support.machine import ROOT
from support.once import WHEN_IDLE

pytestmark = [pytest.mark.lint, pytest.mark.aside, pytest.mark.limit(3000)]


def files_in(*folders):
    return sorted(path for name in folders for path in (ROOT / name).rglob("*") if path.is_file())


@pytest.fixture
def linter(local):
    when_idle = "setsid", "--wait", *WHEN_IDLE
    return lambda *command, **options: local.run(*when_idle, *command, cwd=ROOT, **options)


@pytest.fixture
def python_linters():
    """The folder of ruff and mypy. They come from conda-forge, as Debian 12 has no ruff."""
    return from_conda_forge("python-linters", "ruff mypy", "bin/mypy", dependencies=True) / "bin"


def test_clang_format(linter):
    files = files_in("src", "mca", "test", "contrib")
    sources = [path for path in files if path.suffix in (".cc", ".c", ".h")]
    linter("clang-format-14", "--dry-run", "--Werror", *sources)


def test_shellcheck(linter):
    mark = re.compile(rb"^#!/.*\b(ba)?sh$|^# shellcheck shell=", re.MULTILINE)
    files = [ROOT / "autogen.sh", *files_in(".ci", "contrib", "test")]
    scripts = [path for path in files if path.suffix != ".py" and mark.search(path.read_bytes())]
    linter("shellcheck", "--external-sources", *scripts)


def test_ruff(linter, python_linters):
    linter(python_linters / "ruff", "check", "contrib", "test")
    linter(python_linters / "ruff", "format", "--check", "contrib", "test")


def test_mypy(linter, python_linters):
    linter(python_linters / "mypy", *(path for path in files_in("contrib") if path.suffix == ".py"))


@pytest.fixture
def ask_make(linter, build):
    return lambda target: shlex.split(linter("make", "-s", "-C", build.folder, target).stdout)


@pytest.fixture
def findings_in(linter, ask_make, folder):
    flags = ask_make("print-lint-flags")

    def findings(sources):
        """Reads the sources as one, as most of the time goes on the headers that they share."""
        together = folder / sources[0].replace("/", "-")
        together.write_text("".join(f'#include "{ROOT / name}"  // NOLINT\n' for name in sources))
        standard = ["-std=c++20"] if together.suffix == ".cc" else []
        options = "--quiet", "--config-file=.clang-tidy"
        tidy = linter("clang-tidy-22", *options, together, "--", *standard, *flags, status=None)
        # Sources that define the same name, for instance, cannot be read as one.
        if "[clang-diagnostic-error]" in tidy.output and len(sources) > 1:
            half = len(sources) // 2
            return findings(sources[:half]) + findings(sources[half:])
        return tidy.output if tidy.status != 0 else ""

    return findings


def test_clang_tidy_reports_a_planted_finding(findings_in, folder):
    planted = folder / "src/planted.cc"
    planted.parent.mkdir()
    planted.write_text("int WrongCase() { return 0; }\n")
    assert "readability-identifier-naming" in findings_in([str(planted)])


def test_clang_tidy(findings_in, ask_make):
    groups = collections.defaultdict(list)
    fuzzers = [str(path.relative_to(ROOT)) for path in (ROOT / "test/fuzz").glob("*.cc")]
    for name in ask_make("print-sources") + fuzzers:
        groups[name if is_read_alone(name) else Path(name).parent].append(name)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        findings = "".join(pool.map(findings_in, groups.values()))
    if findings:
        pytest.fail(findings, pytrace=False)


def is_read_alone(name):
    return name.endswith(".c") or re.search(r"^int main\(", (ROOT / name).read_text(), re.MULTILINE)
