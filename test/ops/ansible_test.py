"""The Ansible role of contrib/ansible."""

import json

import pytest

from ops.common import assert_finds, map_dscp, pick, require_real_root, with_fake_dcb
from support.machine import ROOT

# The folders that the role writes to.
FOLDERS = "/etc", "/opt", "/usr/local/sbin", "/var/lib/dpkg", "/var/cache/apt"
# The limits under /proc/sys/net, as the role finds them.
LIMITS = {
    "core/rmem_max": "512\n",
    "core/wmem_max": "99999999\n",
    "ipv4/neigh/default/gc_thresh2": "512\n",
    "ipv4/neigh/default/gc_thresh3": "512\n",
}


@pytest.fixture
def disposable_host(hosts, folder):
    """A test host on which what the role writes goes to copies that end with the host."""
    require_real_root(hosts)
    (folder / "layers").mkdir()
    hosts.run("mount", "-t", "tmpfs", "none", "layers")
    for path in FOLDERS:
        layer = f"{folder}/layers{path}"
        hosts.run("mkdir", "-p", f"{layer}/upper", f"{layer}/work")
        options = f"lowerdir={path},upperdir={layer}/upper,workdir={layer}/work"
        if not hosts.succeeds("mount", "-t", "overlay", "none", path, "-o", options):
            pytest.skip("this system has no overlay mounts")
    # The kernel's limits are the whole machine's, so plain files stand in for them.
    hosts.run("mount", "-t", "tmpfs", "none", "/proc/sys/net")
    hosts.run("mkdir", "-p", "/proc/sys/net/core", "/proc/sys/net/ipv4/neigh/default")
    for name, value in LIMITS.items():
        hosts.run("tee", f"/proc/sys/net/{name}", stdin=value)
    return hosts


@pytest.mark.aside
@pytest.mark.limit(300)
def test_the_role_sets_a_host_up_and_then_changes_nothing(disposable_host, build, folder):
    host = with_fake_dcb(disposable_host, build).with_env(
        HOME=folder, LC_ALL="C.UTF-8", ANSIBLE_PIPELINING=1, ANSIBLE_REMOTE_TMP=folder / "tmp"
    )
    host.require("ansible-playbook", "ansible-core")
    host.require("systemctl", "systemd")
    host.run("tar", "-cf", "roceway.tar", "-C", build.prefix, "bin", "lib")
    map_dscp(host, "26:5")
    variables = {
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_become": False,
        "roceway_archive": f"{folder}/roceway.tar",
        "roceway_dscp": 26,
        "roceway_priority": 3,
        "roceway_pfc": True,
        "roceway_dcb_interfaces": ["e0"],
        "roceway_exporter_address": "9791",
    }
    playbook = ROOT / "contrib/ansible/site.yml"
    play = "ansible-playbook", "-i", "h1,", "-c", "local", "-e", json.dumps(variables), playbook
    assert_finds(host.run(*play).stdout, "changed=[1-9].*failed=0")
    assert_finds(host.run(*play).stdout, "changed=0 .*failed=0")

    login = host.run("sh", "-c", ". /etc/profile.d/roceway.sh && roceway info --json")
    info = json.loads(login.stdout)
    assert info["paths"]["command"]["path"] == "/opt/roceway/bin/roceway"
    assert info["paths"]["pml"]["found"] is True
    assert info["settings"]["traffic_class"]["value"] == "106"
    assert pick(info["rails"][1]["dcb"], "pfc", "dscp_map", "priority") == [[3], {"26": 3}, 3]

    def read(path):
        return host.run("cat", path).stdout

    # A limit is raised, and never lowered.
    assert int(read("/proc/sys/net/core/rmem_max")) == 4194304
    assert int(read("/proc/sys/net/core/wmem_max")) == 99999999
    environment = read("/etc/environment")
    assert_finds(environment, "^ROCEWAY_TRAFFIC_CLASS=106$", "^ROCEWAY_SERVICE_LEVEL=3$")
    assert_finds(read("/etc/security/limits.d/roceway.conf"), r"^\* hard memlock unlimited")
    units = [f"/etc/systemd/system/roceway-{name}.service" for name in ("tune", "exporter")]
    host.run("systemd-analyze", "verify", *units)
