"""Settings, as a user of mpirun and ompi_info meets them."""

import re

import pytest

from mpi import marks
from mpi.jobs import assert_refused, assert_says_once, assert_warns_once
from support.mpi import assert_says, messages
from support.network import ip

WORK = ("--light", "modes")


@marks.roceway_only
@pytest.mark.limit(30)
@pytest.mark.parametrize(
    ("name", "value"), [("ROCEWAY_EAGER_LIMIT", "plenty"), ("ROCEWAY_PORTS", "70000")]
)
def test_a_bad_variable_is_refused(mpi, name, value):
    # Through mpirun's -x, so that the PML has to refuse it: `roceway run` never sees it.
    job = mpi.start_cases("1+1", "modes", through=("-x", f"{name}={value}"))
    assert_refused(job, name, value, "allowed")


@pytest.mark.quick
@marks.roceway_only
@pytest.mark.limit(30)
def test_a_bad_parameter_is_refused(mpi):
    job = mpi.start_cases("1+1", "modes", through=("--mca", "pml_roceway_peer_timeout", "soon"))
    assert_refused(job, "pml_roceway_peer_timeout", "soon", "allowed")


@marks.roceway_only
@pytest.mark.builds("plain", "debian-13")
def test_many_ranks_refuse_with_one_message(mpi):
    job = mpi.start_cases("4+4", "modes", through=("--mca", "pml_roceway_eager_limit", "plenty"))
    assert_refused(job, "plenty")
    assert len(messages(job)) == 1


@marks.roceway_only
@pytest.mark.limit(30)
def test_the_variables_of_module_systems_draw_no_warning(mpi):
    folders = {f"ROCEWAY_{name}": "/opt/roceway" for name in ("ROOT", "HOME", "DIR", "INC")}
    mpi.cases("1+1", *WORK, env={**folders, "ROCEWAY_VERSION": "1.0"})


@marks.roceway_only
def test_a_misspelt_name_draws_one_warning(mpi, build):
    """It does so whether `roceway run` sees the name, or only the ranks do, or both."""
    job = mpi.start_cases("1+1", *WORK, through=("-x", "ROCEWAY_EAGER_LIMT=1"))
    assert_warns_once(job, "ROCEWAY_EAGER_LIMT.* likely name is ROCEWAY_EAGER_LIMIT")
    job = mpi.start_cases("1+1", *WORK, through=("--mca", "pml_roceway_timeout", "5s"))
    assert_warns_once(job, "likely name is OMPI_MCA_pml_roceway_peer_timeout")
    misspelt = mpi.with_env(ROCEWAY_RAIL="e0")
    assert_warns_once(misspelt.start_cases("1+1", *WORK), "likely name is ROCEWAY_RAILS")
    job = misspelt.start_bare(build.roceway, "run", *mpi.cases_program, *WORK)
    assert_warns_once(job, "likely name is ROCEWAY_RAILS")


@marks.roceway_only
@pytest.mark.limit(30)
def test_a_misspelt_name_draws_one_warning_under_ucx(hosts, build):
    hosts.require("ucx_info", "ucx-utils")
    run = build.roceway, "run", "--ucx"
    seen_by_both = hosts.run(*run, "ucx_info", "-d", env={"ROCEWAY_RAIL": "e0"})
    seen_by_the_module = hosts.run(*run, "env", "ROCEWAY_RAIL=e0", "ucx_info", "-d")
    for process in (seen_by_both, seen_by_the_module):
        assert_says_once(process, "likely name is ROCEWAY_RAILS")
        assert messages(process)[0] in process.stderr


@marks.roceway_only
@pytest.mark.hosts(rails=2)
@pytest.mark.env(OMPI_MCA_oob_tcp_if_include="e0")
def test_one_list_of_rails_serves_unequal_hosts(mpi, hosts):
    ip(hosts.on("h2"), "link set e1 down")
    for rails in ("all,!e1,!tun0", "^docker*,tun0", "E[0,1]"):
        mpi.cases("1+1", *WORK, env={"ROCEWAY_RAILS": rails})
    job = mpi.start_cases("1+1", *WORK, env={"ROCEWAY_RAILS": "e0,e1,ib0"})
    assert_warns_once(job, 'on h[12], the setting rails .*"ib0", which match(es)? nothing')


@marks.roceway_only
def test_tcp_does_not_take_the_place_of_a_missing_rail(mpi):
    job = mpi.start_cases("1+1", "modes", env={"ROCEWAY_RAILS": "nosuch0"}).wait("failure")
    assert_says(job, "nosuch0")


@marks.roceway_only
def test_a_parameter_takes_effect(mpi):
    parameter = "--mca", "pml_roceway_offload", "off"
    mpi.start_cases("1+1", "--light", "--zero=segmented_sends", "sizes", through=parameter).wait()


@pytest.mark.builds("plain", "debian-13")
@pytest.mark.hosts(clean_env=True)
@pytest.mark.env(ROCEWAY_OFFLOAD="off")
def test_a_variable_reaches_other_hosts(mpi):
    mpi.cases("1+1", "--light", "--zero=segmented_sends", "sizes")


@marks.roceway_only
@pytest.mark.limit(30)
def test_ompi_info_describes_the_settings(hosts, build):
    options = "--param", "pml", "roceway", "--level", 9, "--parsable"
    listing = hosts.run(build.roceway, "run", "ompi_info", *options).stdout
    described = re.findall(
        r"^mca:pml:roceway:param:pml_roceway_(\w+):help:.", listing, re.MULTILINE
    )
    assert set(described) >= {
        *("rails", "ports", "socket_buffer", "offload", "peer_timeout", "eager_limit"),
        *("eager_memory", "read_budget", "batching", "single_copy", "log_level"),
    }
