"""What all commands have in common: help, usage, and finding the libraries."""

import re
import shutil

import pytest

pytestmark = [pytest.mark.quick, pytest.mark.builds("plain", "address")]


def test_help_and_version_are_given(roceway):
    assert "Example: roceway run" in roceway.output("--help")
    assert "--ucx" in roceway.output("run", "--help")
    assert re.fullmatch(r"roceway \d+\.\d+\.\d+\n", roceway.stdout("--version"))


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("", "run, env and info"),
        ("frobnicate", "frobnicate"),
        ("run --ucx", "COMMAND is required"),
        ("run --uxc true", "--uxc"),
        ("info --settings --counters", "excludes"),
        ("info --markdown", "--settings or --counters"),
        ("compare --runs 0 true", "a number from 1 to 100"),
        ("compare --runs 3", "COMMAND is required"),
    ],
)
def test_bad_usage_is_status_2(roceway, words, complaint):
    assert complaint in roceway.output(*words.split(), status=2)


def test_a_failed_write_is_an_error(system):
    assert "No space left" in system.run("sh", "-c", "roceway env >/dev/full", status=1).stderr


def test_a_moved_or_linked_prefix_works(roceway, prefix, folder):
    moved = shutil.copytree(prefix, folder / "it's moved")
    (folder / "link").symlink_to(moved / "bin/roceway")
    linked = roceway.at(folder / "link")
    components = linked.output("run", "printenv", "OMPI_MCA_mca_base_component_path")
    assert f":{moved}/lib/openmpi" in components
    maps = linked.output("run", "--ucx", "cat", "/proc/self/maps")
    assert f"{moved}/lib/libuct_roceway.so" in maps

    with_colon = moved.rename(folder / "a:b")
    assert 'without ":"' in roceway.at(with_colon / "bin/roceway").refusal("run", "true")


def test_missing_libraries_are_named(roceway, prefix, folder):
    bare = roceway.at(shutil.copytree(prefix / "bin", folder / "bare/bin") / "roceway")
    assert f"{folder}/bare/lib/openmpi/mca_pml_roceway.so" in bare.refusal("run", "true")
    assert "libuct_roceway.so (missing)" in bare.refusal("info")
