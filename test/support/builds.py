"""The builds of Roceway that tests run on, and how each is made."""

import contextlib
import dataclasses
import json
import os
from pathlib import Path

import pytest

from support.downloads import from_conda_forge
from support.machine import ROOT, Variables, require_root
from support.once import WHEN_IDLE, build_sh, once

FLAVOURS = ("plain", "address", "thread")
# The releases in src/uct/releases that conda-forge has, oldest first. Debian 12 brings 1.13.
UCX_RELEASES = ("1.14", "1.15", "1.16", "1.17", "1.18", "1.19", "1.20", "1.22")
# The names of the builds that the selected tests run on, in the order in which they are tested.
NEEDED = pytest.StashKey[list[str]]()

MAKE = ("make", f"-j{len(os.sched_getaffinity(0))}")
# The options of configure for a build that only has to work, and should take little time.
UNOPTIMIZED = ("--enable-werror", "CFLAGS=-O0", "CXXFLAGS=-O0")


@dataclasses.dataclass(frozen=True)
class Build:
    name: str
    # Where the test programs are.
    folder: Path
    # Where Roceway is installed.
    prefix: Path
    sanitizer: str | None = None
    env: Variables = dataclasses.field(default_factory=dict)
    # The command that runs another command as this build needs, such as inside another Debian.
    wrapper: tuple[str, ...] = ()

    @property
    def roceway(self):
        return self.prefix / "bin/roceway"

    def info(self, machine, *arguments, **options):
        """What `roceway info --json` says on a machine."""
        __tracebackhide__ = True
        return json.loads(machine.run(self.roceway, "info", "--json", *arguments, **options).stdout)


def chosen(config):
    """The names of the builds that the options ask for, in the order in which they are tested."""
    option = config.option
    names = list(option.flavours or ["plain"])
    if not option.flavours and not option.quick:
        names += ["address", "thread"] if option.all else ["address"]
    if "plain" in names and "thread" in names:
        names.append("thread-on-plain")
    if "plain" in names and (option.matrix or option.full_matrix):
        releases = UCX_RELEASES if option.full_matrix else UCX_RELEASES[-1:]
        names += [f"ucx-{release}" for release in releases]
    if "plain" in names and option.full_matrix:
        names.append("debian-13")
    return names


def prepare(name, config):
    """Makes a build, unless this run has made it already."""
    if name == "thread-on-plain":
        # A user's program has the sanitizer, and Roceway has not.
        plain, thread = prepare("plain", config), prepare("thread", config)
        return dataclasses.replace(thread, name=name, prefix=plain.prefix)
    if name.startswith("ucx-"):
        env = ucx_variables(name.removeprefix("ucx-"))
        return dataclasses.replace(prepare("plain", config), name=name, env=env)
    make_flavours_before(name, config)
    return debian_13(config) if name == "debian-13" else flavour(name, config)


def make_flavours_before(name, config):
    """Keeps builds one after another and in the order of need, whichever test asks first."""
    needed = config.stash[NEEDED]
    for earlier in needed[: needed.index(name)] if name in needed else []:
        if earlier in FLAVOURS:
            # The tests of that flavour report its failure.
            with contextlib.suppress(pytest.fail.Exception):
                flavour(earlier, config)


def flavour(name, config):
    folder = (ROOT / "build" / name).resolve()
    if not config.option.no_build:
        # Only the plain flavour runs the benchmarks and the guest, so the others need less.
        for_mpi = "test/mpi/mpi_cases test/gpu/{libcuda,libamdhip64,on_gpu}.la"
        targets = {
            "plain": "check",
            "address": f"test/unit {for_mpi}",
            "thread": f"test/threaded {for_mpi}",
        }[name]
        script = f"build_flavour {name} {targets}"
        if name == "thread":
            # Only ranks run under ThreadSanitizer, so the plain flavour's command starts them.
            flavour("plain", config)
            script = f"install_targets=(install-{{lib,component}}LTLIBRARIES) && {script}"
            script += " && install -D build/{plain,thread}/prefix/bin/roceway"
        # The later flavours are built while the first is tested, as its tests often wait.
        priority = [] if name == chosen(config)[0] else WHEN_IDLE
        once(f"build-{name}", *priority, *build_sh(script))
    if name == "plain":
        return Build(name, folder, folder / "prefix")
    # GCC 12's sanitizers cannot place their shadow memory under the widest address randomization.
    wrapper = ("sh", "-c", 'setarch -R true 2>/dev/null && exec setarch -R "$@"; exec "$@"', "sh")
    env = {"UBSAN_OPTIONS": "print_stacktrace=1"}
    return Build(name, folder, folder / "prefix", name, env, wrapper)


def ucx_variables(release):
    """The variables that put a UCX of conda-forge in the place of the system's."""
    ucx = from_conda_forge(f"ucx-{release}", f"ucx={release}", "bin/ucx_info")
    path = f"{ucx}/bin:{os.environ['PATH']}:/usr/sbin:/sbin"
    return {"PATH": path, "LD_LIBRARY_PATH": str(ucx / "lib")}


def debian_13(config):
    """The quick way to Open MPI 5, UCX 1.18 and GCC 14: an unoptimized build in a minimal Debian.

    The test programs are the plain flavour's, as Open MPI 5 runs what was built for Open MPI 4.
    """
    require_root()
    plain = flavour("plain", config)
    folder = (ROOT / "build/debian-13").resolve()
    # This is the clone, unless links in build/ lead out of it.
    shared = os.path.commonpath([ROOT, folder, plain.folder])
    debian = str(ROOT / "contrib/lab/debian")
    wrapper = ("env", f"SHARE={shared}", debian, "trixie", str(ROOT / "build/trixie-root"))
    if not config.option.no_build:
        build_in_debian_13(folder, wrapper)
    env = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root"}
    env |= dict.fromkeys(("LANG", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "XDG_CACHE_HOME"))
    return Build("debian-13", plain.folder, folder / "prefix", env=env, wrapper=wrapper)


def build_in_debian_13(folder, wrapper):
    folder.mkdir(exist_ok=True)
    inside = (*WHEN_IDLE, *wrapper, "env", "-C", folder)
    # The plain flavour has made the script configure and the test programs.
    needless = "^(auto|libtool|libgtest|libgmock|libbenchmark)"
    for_building = f"""$(printf '%s\\n' "${{build_packages[@]}}" | grep -Ev '{needless}')"""
    packages = f'{for_building} "${{lab_packages[@]}}" procps ucx-utils'
    once("packages-debian-13", *inside, *build_sh(f"install_packages {packages}"))
    configure = (ROOT / "configure", f"--prefix={folder}/prefix", *UNOPTIMIZED)
    once("configure-debian-13", *inside, "sh", "-c", 'test -e Makefile || "$@"', "sh", *configure)
    targets = ("install-binPROGRAMS", "install-libLTLIBRARIES", "install-componentLTLIBRARIES")
    once("build-debian-13", *inside, *MAKE, *targets)
