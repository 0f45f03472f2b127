"""`roceway run`: the variables and settings that the command gets."""

import json

import pytest

from support.machine import ROOT

pytestmark = [pytest.mark.quick, pytest.mark.builds("plain", "address")]

COMPONENT_PATH = "OMPI_MCA_mca_base_component_path"
PORTS_PARAMETER = "OMPI_MCA_pml_roceway_ports"
UCX_TRANSPORTS = "roceway,sm,self,tcp,cuda,rocm,ze"
# `roceway run` prints the variables that follow these words, as it has set them.
SHOW = "run", "printenv"
SHOW_UCX = "run", "--ucx", "printenv"


def test_the_command_keeps_its_words_and_status(roceway):
    words = "env", "--ucx", "", "a b", "--", "--help"
    assert roceway.stdout("run", "printf", "[%s]", *words) == "[env][--ucx][][a b][--][--help]"
    assert roceway.stdout("run", "--", "env", "printf", "ok") == "ok"
    roceway.output("run", "sh", "-c", "exit 42", status=42)
    assert 'cannot run "no-such-launcher"' in roceway.output("run", "no-such-launcher", status=127)
    assert "Permission denied" in roceway.output("run", ROOT / "LICENSE", status=126)


def test_the_pml_is_selected(roceway, system, prefix):
    paths = system.run("ompi_info", "--path", "pkglibdir", "--parsable").stdout
    components = f"{paths.strip().split(':')[2]}:{prefix}/lib/openmpi"
    shown = roceway.stdout(*SHOW, "OMPI_MCA_pml", "OMPI_MCA_osc", COMPONENT_PATH)
    assert shown.splitlines() == ["roceway", "roceway,sm", components]


def test_the_users_osc_and_components_are_kept(roceway, prefix):
    variables = {"OMPI_MCA_osc": "rdma", COMPONENT_PATH: "/a:/b"}
    shown = roceway.stdout(*SHOW, *variables, **variables)
    assert shown.splitlines() == ["rdma", f"/a:/b:{prefix}/lib/openmpi"]


def test_this_copy_prevails_over_another_in_the_component_path(roceway, prefix, folder):
    (folder / "mca_pml_roceway.so").touch()
    shown = roceway.stdout(*SHOW, COMPONENT_PATH, **{COMPONENT_PATH: folder})
    assert shown == f"{prefix}/lib/openmpi:{folder}\n"


def test_another_transport_in_the_environment_is_replaced_aloud(roceway):
    said = roceway.output(*SHOW, "OMPI_MCA_pml", OMPI_MCA_pml="ob1")
    assert '"ob1" is replaced by roceway\nroceway' in said
    assert f"\n{UCX_TRANSPORTS}" in roceway.output(*SHOW_UCX, "UCX_TLS", UCX_TLS="^roceway")
    assert roceway.output(*SHOW_UCX, "UCX_TLS", UCX_TLS="self,roceway") == "self,roceway\n"


@pytest.mark.parametrize("devices", ["mlx5_0:1", "^e0,roceway0"])
def test_ucx_devices_that_leave_ours_out_are_replaced_aloud(roceway, devices):
    said = roceway.output(*SHOW_UCX, "UCX_NET_DEVICES", UCX_NET_DEVICES=devices)
    assert "is replaced by all\nall" in said


@pytest.mark.parametrize("devices", ["all", "e0,roceway0", "^e0"])
def test_ucx_devices_that_include_ours_are_kept(roceway, devices):
    assert roceway.output(*SHOW_UCX, "UCX_NET_DEVICES", UCX_NET_DEVICES=devices) == f"{devices}\n"


def test_ucx_devices_are_set_so_that_no_ucx_conf_leaves_ours_out(roceway):
    assert roceway.output(*SHOW_UCX, "UCX_NET_DEVICES") == "all\n"


@pytest.mark.parametrize(
    ("route", "name", "value", "complaint"),
    [
        ([], "ROCEWAY_PORTS", "80", " is not allowed; allowed: one port"),
        ([], "OMPI_MCA_pml_roceway_offload", "maybe", ""),
        (["--ucx"], "ROCEWAY_RAILS", "!10.0.0.0/33", ""),
    ],
    ids=["ports", "offload", "rails"],
)
def test_a_bad_setting_stops_the_launch(roceway, folder, route, name, value, complaint):
    said = roceway.refusal("run", *route, "touch", "started", **{name: value})
    assert f'{name}="{value}"{complaint}' in said
    assert not (folder / "started").exists()


def test_a_name_that_is_no_setting_stops_nothing(roceway):
    roceway = roceway.with_env(ROCEWAY_ROOT=1, ROCEWAY_HOME=1, ROCEWAY_DIR=1, ROCEWAY_VERSION=1)
    assert roceway.output("run", "echo", "started") == "started\n"
    misspelt = roceway.with_env(ROCEWAY_RAIL="e0")
    assert "the likely name is ROCEWAY_RAILS\nstarted" in misspelt.output("run", "echo", "started")
    assert len(misspelt.output("run", "roceway", "run", "true").splitlines()) == 1
    assert 'Warning: the variable "ROCEWAY_RAIL"' in misspelt.output("info")


def test_an_mca_parameter_beats_its_variable_aloud(roceway):
    said = roceway.output(*SHOW, PORTS_PARAMETER, ROCEWAY_PORTS=5000, **{PORTS_PARAMETER: 6000})
    assert f'gives way to {PORTS_PARAMETER}="6000"\n6000' in said


def test_parameter_files_are_left_to_the_ranks_and_handed_to_ucx(roceway, files):
    files.site.write_text("pml_roceway_ports = 5000\npml_roceway_offload = off\n")
    # printenv ends with status 1 if the variable is not set.
    assert roceway.stdout(*SHOW, PORTS_PARAMETER, status=1) == ""

    roceway = roceway.with_env(ROCEWAY_PORTS=6000)
    assert roceway.stdout(*SHOW_UCX, "ROCEWAY_PORTS", "ROCEWAY_OFFLOAD") == "6000\noff\n"
    said = roceway.output(*SHOW_UCX, "ROCEWAY_PORTS", **{PORTS_PARAMETER: 7000})
    assert f'gives way to {PORTS_PARAMETER}="7000"\n7000' in said

    files.override.write_text("pml_roceway_ports = 8000\n")
    said = roceway.output(*SHOW, PORTS_PARAMETER, status=1)
    assert f'gives way to pml_roceway_ports="8000" in "{files.override}"' in said


@pytest.mark.hosts(clean_env=True)
def test_settings_reach_another_host(hosts, prefix):
    variables = {"ROCEWAY_RAILS": "\"e0\", 'e*'\r", "ROCEWAY_EAGER_LIMIT": '"4 KiB"'}
    show = "sh", "-c", 'echo $(hostname) $MINE $OMPI_MCA_pml; "$0" info --json'
    job = hosts.with_env(MINE="mine", **variables).run(
        "roceway", "run", "mpirun", "--host", "h2", "-x", "MINE", *show, prefix / "bin/roceway"
    )
    first_line, info = job.stdout.split("\n", 1)
    assert first_line == "h2 mine roceway"
    assert json.loads(info)["settings"]["eager_limit"]["value"] == "4 KiB"


@pytest.mark.hosts(clean_env=True)
def test_ucx_variables_reach_another_host_beside_the_users(hosts, prefix):
    hosts = hosts.with_env(MINE="mine", ROCEWAY_RAILS="e0 e1")
    launch = "roceway", "run", "--ucx", "mpirun", "--host", "h2"
    show = "sh", "-c", "echo $(hostname) $MINE $OMPI_MCA_pml $UCX_TLS $LD_PRELOAD $ROCEWAY_RAILS"
    expected = f"h2 mine ucx {UCX_TRANSPORTS} {prefix}/lib/libuct_roceway.so e0 e1\n"
    assert hosts.run(*launch, "-x", "MINE", *show).stdout == expected
    assert hosts.run(*launch, *show, env={"OMPI_MCA_mca_base_env_list": "MINE"}).stdout == expected
