"""Roceway as a site's default: Open MPI's parameter files, the module, and opting out."""

import json
import re

import pytest

from mpi import marks
from mpi.jobs import assert_passes_in_silence, assert_refused, assert_warns_once
from support.mpi import messages

pytestmark = marks.roceway_only

SITE_FILE = "etc/openmpi-mca-params.conf"
OVERRIDE_FILE = "etc/openmpi-mca-params-override.conf"
USER_FILE = ".openmpi/mca-params.conf"


def as_the_default(mpi, *site_lines):
    """Gives jobs parameter files of their own, and the variables that the module sets."""
    hosts, folder = mpi.hosts, mpi.hosts.folder
    (folder / "etc").mkdir()
    (folder / ".openmpi").mkdir()
    etc = hosts.run("ompi_info", "--path", "sysconfdir", "--parsable").stdout.strip().split(":")[2]
    shipped = hosts.run("cat", f"{etc}/openmpi-mca-params.conf").stdout
    (folder / SITE_FILE).write_text("\n".join([shipped, *site_lines, ""]))
    mpi = mpi.with_env(HOME=folder, OPAL_SYSCONFDIR=folder / "etc")
    # The launcher of Open MPI 5 looks for the user's file in the home that the password file gives.
    if not mpi.is_open_mpi_4():
        files = f"{folder / USER_FILE},{folder / SITE_FILE}"
        mpi = mpi.with_env(OMPI_MCA_mca_base_param_files=files)
    return mpi.with_module()


def settings_in_info(site, **options):
    return site.build.info(site.hosts, **options)["settings"]


def findings(check, kind):
    report = json.loads(check.stdout)
    return "\n".join(finding["text"] for finding in report["findings"] if finding["kind"] == kind)


def check_offload(site, value, source):
    """Both a job and `roceway info` must have the value, and the second must name its source."""
    assert settings_in_info(site)["offload"] == {"value": value, "source": str(source)}
    forwarded = ["-x", "ROCEWAY_OFFLOAD"] if "ROCEWAY_OFFLOAD" in site.hosts.env else []
    counter = "--nonzero=segmented_sends" if value == "on" else "--zero=segmented_sends"
    if source == "ROCEWAY_OFFLOAD" and not site.is_open_mpi_4():
        # Its mpirun puts the user's file before a variable that `roceway run` has not handed over.
        site.cases("1+1", "--light", counter, "sizes")
    else:
        site.start_bare(*forwarded, *site.cases_program, "--light", counter, "sizes").wait()


@pytest.mark.limit(90)
def test_each_source_of_a_setting_beats_the_one_before(mpi, folder):
    site = as_the_default(mpi, "pml_roceway_offload = off")
    check_offload(site, "off", folder / SITE_FILE)
    (folder / USER_FILE).write_text("pml_roceway_offload = on\n")
    check_offload(site, "on", folder / USER_FILE)
    site = site.with_env(ROCEWAY_OFFLOAD="off")
    check_offload(site, "off", "ROCEWAY_OFFLOAD")
    site = site.with_env(OMPI_MCA_pml_roceway_offload="on")
    check_offload(site, "on", "OMPI_MCA_pml_roceway_offload")
    (folder / OVERRIDE_FILE).write_text("pml_roceway_offload = off\n")
    check_offload(site, "off", folder / OVERRIDE_FILE)


def check_against_ompi_info(site, **variables):
    options = "--param", "pml", "roceway", "--level", 9, "--parsable"
    listing = site.hosts.run("ompi_info", *options, env=variables, status=None).stdout
    pattern = r"^mca:pml:roceway:param:pml_roceway_([a-z_]*):value:(.*)"
    theirs = dict(re.findall(pattern, listing.replace('"', ""), re.MULTILINE))
    ours = settings_in_info(site, env=variables, status=None)
    assert theirs
    assert {name: setting["value"] for name, setting in ours.items()} == theirs


def test_the_command_reads_the_files_as_open_mpi_does(mpi, folder):
    site = as_the_default(
        mpi,
        "ompi_pml_roceway_rc_peers=1",
        "pml_roceway_service_level = 1",
        "/* pml_roceway_nic = off",
        "pml_roceway_endpoints = ud */",
        "// pml_roceway_summary = on",
        "export pml_roceway_batching=off",
        "--mca pml_roceway_rails 'e0 e*' -x A=b -mca pml_roceway_ports 5000",
    )
    (folder / USER_FILE).write_bytes(
        b"\xef\xbb\xbfpml_roceway_rc_peers = 2\r\n"
        b"\tpml_roceway_service_level=2 \n"
        b"pml_roceway_service_level = 3\n"
        b"# pml_roceway_offload = off"
    )
    check_against_ompi_info(site)

    tuned = folder / "tuned.conf"
    tuned.write_text("--mca pml_roceway_service_level 4\npml_roceway_keeper_delay = 2 ms\n")
    check_against_ompi_info(site, OMPI_MCA_mca_base_envar_file_prefix="tuned.conf")
    check_against_ompi_info(site, OMPI_MCA_mca_base_envar_file_prefix="tuned.conf,absent.conf")
    check_against_ompi_info(site, OMPI_MCA_mca_base_param_files=f"{tuned},{folder / USER_FILE}")

    (folder / OVERRIDE_FILE).write_text("pml_roceway_service_level = 5\n")
    check_against_ompi_info(site, OMPI_MCA_pml_roceway_service_level=6)
    check_against_ompi_info(site, OMPI_MCA_mca_base_param_files="none")


def test_a_bad_value_is_named_with_its_file(mpi, build, folder):
    site = as_the_default(mpi, "pml_roceway_ports = 80")
    named = f'in "{folder / SITE_FILE}", pml_roceway_ports="80" is not allowed'
    info = site.hosts.run(build.roceway, "info", status="failure")
    assert f"No job can start: {named}" in info.stdout
    check = site.start_bare(build.roceway, "check", "--json").wait("failure")
    assert f"h1 and h2 could not be checked: {named}" in findings(check, "host")
    job = site.start_bare(*site.cases_program, "modes")
    assert_refused(job, re.escape(named))
    assert len(messages(job)) == 1


def test_a_misspelt_name_is_named_with_its_file(mpi, build, folder):
    site = as_the_default(mpi, "pml_roceway_rail = e0")
    file = re.escape(str(folder / SITE_FILE))
    warning = f'"pml_roceway_rail" in "{file}" .* likely name is pml_roceway_rails'
    assert_warns_once(site.start_bare(*site.cases_program, "--light", "modes"), warning)
    assert_warns_once(site.start_cases("1+1", "--light", "modes"), warning)
    check = site.start_bare(build.roceway, "check", "--json", "--min-bandwidth", 0).wait()
    assert re.search(f"^On h1 and h2, {warning}", findings(check, "setting"), re.MULTILINE)


@pytest.mark.parametrize("osc", ["^ucx", "pt2pt,sm"], ids=["osc_excluded", "osc_listed"])
def test_a_job_can_opt_out(mpi, osc):
    site = as_the_default(
        mpi, f"osc = {osc if mpi.is_open_mpi_4() else osc.replace('pt2pt', 'rdma')}"
    )
    # mpi_cases fails a window that is not Roceway's, unless it is given --stock.
    fences = *site.cases_program, "--light", "one_sided.fences_separate_rounds"
    site.start_bare(*fences, "one_sided.shared_windows_stay_with_open_mpi").wait()
    job = site.start_bare("--mca", "pml", "ob1", *fences, "--stock", env={"ROCEWAY_PORTS": "bad"})
    assert_passes_in_silence(job)


def test_a_user_of_monitoring_is_given_a_remedy(mpi, hosts):
    if "MCA pml: monitoring" not in hosts.run("ompi_info").stdout:
        pytest.skip("this Open MPI has no monitoring")
    site = as_the_default(mpi)
    program = site.cases_program
    monitored = "--mca", "pml_monitoring_enable", 2, "--mca", "pml_monitoring_enable_output", 1
    job = site.start_bare(*monitored, *program, "--light", "modes")
    assert_warns_once(job, "pml_monitoring_enable .* does not work over Roceway")
    job = site.start_bare(*monitored, "--mca", "pml", "roceway,monitoring", *program, "modes")
    assert_refused(job, "does not work over Roceway")
    remedy = "--mca", "pml", "ob1,monitoring"
    job = site.start_bare(*monitored, *remedy, *program, "--stock", "--light", "sizes").wait()
    assert re.search("^# POINT TO POINT", job.output, re.MULTILINE)
