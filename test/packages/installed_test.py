"""What `make install` installs. Nothing is built here."""

import re
import shutil

import pytest

from support.debian_packages import unpack
from support.environment import after_typing
from support.machine import ROOT

pytestmark = [pytest.mark.matrix, pytest.mark.limit(300)]


def files_under(folder):
    paths = folder.rglob("*")
    return {path.relative_to(folder) for path in paths if path.is_symlink() or not path.is_dir()}


def test_destdir_gets_every_file_and_uninstall_takes_them_all(local, build, folder):
    stage = folder / "stage"
    local.run("make", "-s", "-C", build.folder, "install", f"DESTDIR={stage}")
    assert files_under(stage / build.prefix.relative_to("/")) == files_under(build.prefix)
    local.run("make", "-s", "-C", build.folder, "uninstall", f"DESTDIR={stage}")
    assert files_under(stage) == set()
    assert shutil.which(build.roceway)


def test_libraries_export_only_their_entry_points(local, build):
    def exports(library):
        nm = local.run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library)
        return set(nm.stdout.split())

    folder = build.prefix / "lib"
    assert {str(file.relative_to(folder)): exports(file) for file in folder.rglob("*.so")} == {
        "libroceway_gpu_query.so": {"MPIX_Query_cuda_support", "MPIX_Query_rocm_support"},
        "libroceway_marker.so": set(),
        "libuct_roceway.so": set(),
        "openmpi/mca_coll_roceway.so": {"mca_coll_roceway_component"},
        "openmpi/mca_coll_roceway_gpu.so": {"mca_coll_roceway_gpu_component"},
        "openmpi/mca_osc_roceway.so": {"mca_osc_roceway_component"},
        "openmpi/mca_pml_roceway.so": {
            "mca_pml_roceway_component",
            "roceway_coll_entry",
            "roceway_gpu_entry",
            "roceway_osc_entry",
            "ucm_set_global_opts",
        },
    }


def unpack_lmod():
    """Lmod's package would remove environment-modules, so it is not installed."""
    return unpack("lmod") / "usr/share/lmod/lmod/libexec/lmod"


@pytest.fixture(params=["environment-modules", "lmod"])
def shell(request, local):
    """This machine with the shell function `module`."""
    if request.param == "environment-modules":
        return after_typing(local, "source /usr/share/modules/init/bash")
    function = f'module() {{ eval "$({unpack_lmod()} bash "$@")"; }}'
    return after_typing(local, f"{function} && export -f module")


def selection(shell):
    """The variables of Open MPI and Roceway, apart from the module system's notes on them."""
    return {name: value for name, value in shell.env.items() if re.match("(OMPI|ROCEWAY)_", name)}


def test_the_module_selects_roceway_until_it_is_unloaded(build, shell, folder):
    shell = shell.with_env(
        MANPATH=None,
        HOME=folder,
        ROCEWAY_ROOT=build.prefix,
        ROCEWAY_OFFLOAD="off",
        OMPI_MCA_pml="ucx",
        OMPI_MCA_mca_base_component_path="/a b:/c",
    )
    before = after_typing(shell, f"module use {build.prefix}/share/roceway/modulefiles")

    loaded = after_typing(before, "module load roceway")
    assert shutil.which("roceway", path=loaded.env["PATH"]) == str(build.roceway)
    assert loaded.env["OMPI_MCA_pml"] == "roceway"
    assert loaded.env["OMPI_MCA_pml_roceway_offload"] == "off"
    assert "OMPI_MCA_osc" not in str(selection(loaded))
    # This PATH does not lead man to the page.
    page = loaded.run("man", "-w", "roceway", env={"PATH": "/usr/bin"}).stdout
    assert page == f"{build.prefix}/share/man/man1/roceway.1\n"
    assert loaded.succeeds("man", "-w", "man")

    # Neither a setting that has changed nor a bad one may leave anything behind.
    unloaded = after_typing(loaded, "ROCEWAY_OFFLOAD='' ROCEWAY_PORTS=80 module unload roceway")
    assert selection(unloaded) == selection(before)
    assert str(build.prefix) not in unloaded.env.get("MANPATH", "")

    reloaded = after_typing(unloaded, "ROCEWAY_PORTS=80 module load roceway")
    assert reloaded.env["OMPI_MCA_pml"] == "roceway"


@pytest.mark.usefixtures("build")  # It makes the script configure.
def test_a_warning_stops_only_a_build_that_asks_for_it(local, folder):
    def warning_flags(*options):
        local.run(ROOT / "configure", "--quiet", "--config-cache", *options)
        return re.findall("(?m)^WARNING_FLAGS.*", (folder / "Makefile").read_text())

    assert warning_flags() == ["WARNING_FLAGS = -Wall -Wextra"]
    assert warning_flags("--enable-werror") == ["WARNING_FLAGS = -Wall -Wextra -Werror"]


# Does what bash does when Tab is pressed after `roceway "$@"`. $0 is the prefix.
PRESS_TAB = """
source /usr/share/bash-completion/bash_completion
source "$0/share/bash-completion/completions/roceway"
COMP_WORDS=(roceway "$@") COMP_CWORD=$# COMP_LINE="roceway $*"
COMP_POINT=${#COMP_LINE}
_roceway "$0/bin/roceway"
echo "${COMPREPLY[@]}"
"""


def offers(local, build, *words):
    return set(local.run("bash", "-c", PRESS_TAB, build.prefix, *words).stdout.split())


def test_completion_offers_commands_options_and_launchers(local, build):
    assert offers(local, build, "ru") == {"run"}
    assert offers(local, build, "run", "--u") == {"--ucx"}
    assert offers(local, build, "env", "--m") == {"--module"}
    assert offers(local, build, "run", "--ucx", "ompi_inf") == {"ompi_info"}


def man_page(local, build, name):
    man = local.run(
        "man", "--warnings", "-l", build.prefix / "share/man" / name, env={"MANWIDTH": 1000}
    )
    assert man.stderr == ""
    return man.stdout


def test_the_man_page_has_every_command_and_option(local, build):
    page = man_page(local, build, "man1/roceway.1")
    words = offers(local, build, "")
    for command in [word for word in words if not word.startswith("-")]:
        words |= offers(local, build, command, "--")
    assert {"run", "--ucx"} <= words
    assert {word for word in words if word not in page} == set()


@pytest.mark.parametrize("topic", ["settings", "counters"])
def test_a_man_page_has_all_of(local, build, topic):
    page = man_page(local, build, f"man7/roceway-{topic}.7").lower()
    entries = build.info(local, f"--{topic}")
    assert entries
    assert [entry["name"] for entry in entries if entry["name"].lower() not in page] == []
