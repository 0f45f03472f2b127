"""What `roceway info` says of the settings. test/ops has what it says of a host's links."""

import pytest

from support.machine import ROOT

pytestmark = [pytest.mark.quick, pytest.mark.builds("plain", "address")]


def test_the_settings_in_force_are_shown(roceway):
    roceway = roceway.with_env(ROCEWAY_OFFLOAD="no")
    assert "no (from ROCEWAY_OFFLOAD)" in roceway.output("info")
    info = roceway.json("info")
    assert info["settings"]["offload"] == {"value": "no", "source": "ROCEWAY_OFFLOAD"}
    assert info["settings"]["rails"]["source"] == "default"
    assert info["paths"]["pml"]["found"] is True


def test_the_file_of_each_value_is_named(roceway, files):
    files.site.write_text(
        "pml_roceway_ports = 5000\npml_roceway_offload = off\npml_roceway_summary = on\n"
    )
    files.user.write_text("pml_roceway_ports = 6000\npml_roceway_summary = off\n")
    assert f"off (from {files.site})" in roceway.output("info")
    settings = roceway.json("info", ROCEWAY_SUMMARY="yes")["settings"]
    assert settings["ports"] == {"value": "6000", "source": str(files.user)}
    assert settings["summary"] == {"value": "yes", "source": "ROCEWAY_SUMMARY"}


def test_it_fails_when_no_job_could_start(roceway, files):
    assert "No job can start: the setting rails" in roceway.refusal("info", ROCEWAY_RAILS="nosuch0")
    said = roceway.output("info", ROCEWAY_RAILS="lo,nosuch0")
    assert 'Warning: the setting rails (ROCEWAY_RAILS) has "nosuch0"' in said

    files.user.write_text("pml_roceway_ports = 80\n")
    assert f"80 (from {files.user}), which is not allowed" in roceway.refusal("info")
    assert '"problem": "in ' in roceway.refusal("info", "--json")

    files.user.unlink()
    files.override.write_text("pml = ob1\n")
    assert "but Roceway needs OMPI_MCA_pml=roceway" in roceway.refusal("info")


def test_the_tables_are_described_even_when_a_setting_is_bad(roceway):
    roceway = roceway.with_env(ROCEWAY_PORTS="none")
    assert "ROCEWAY_EAGER_LIMIT, pml_roceway_eager_limit" in roceway.output("info", "--settings")
    settings = {setting["name"]: setting for setting in roceway.json("info", "--settings")}
    assert settings["offload"]["default"] == "on"
    counters = {counter["name"]: counter for counter in roceway.json("info", "--counters")}
    assert counters["packets_sent"]["kind"] == "total"


@pytest.mark.parametrize("table", ["settings", "counters"])
def test_the_docs_match_the_tables(roceway, table):
    page = (ROOT / f"docs/{table}.md").read_text()
    remedy = f"To update it: roceway info --{table} --markdown >docs/{table}.md"
    assert roceway.stdout("info", f"--{table}", "--markdown") == page, remedy
