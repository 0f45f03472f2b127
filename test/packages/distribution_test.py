"""Installs Roceway from a clone, the tarball and the Debian package, each outside the checkout.

The user nobody then runs a job between two test hosts. It is the last commit that is tested.
"""

import dataclasses
import shutil

import pytest

from support.builds import MAKE
from support.machine import ROOT, require_root
from support.snmp import snmp_counter
from support.users import as_user, public_folder

pytestmark = [pytest.mark.full_matrix, pytest.mark.limit(3600)]


@pytest.fixture
def machine(local):
    """This machine, in a folder that has a clone, the test programs, and a home for nobody."""
    require_root()
    with public_folder() as folder:
        machine = dataclasses.replace(local, folder=folder)
        (folder / "home").mkdir()
        shutil.chown(folder / "home", "nobody")
        local.run("git", "clone", "--quiet", f"file://{ROOT}", folder / "clone")
        local.run("mpicc", ROOT / "test/stock/exchange.c", "-o", folder / "exchange")
        local.run("mpicc", ROOT / "test/packages/bystander.c", "-o", folder / "bystander")
        yield machine
        # The output of commands is kept in the folder, so they must end before it goes.
        for process in list(machine.processes):
            process.stop()


def on_hosts(machine, *command):
    """The output of a command on test hosts that nobody has made."""
    nobody = as_user("nobody", machine.folder / "home")
    hosts = ("timeout", "-k", 5, 180, machine.folder / "clone/contrib/lab/hosts")
    env = {"CLEAN_ENV": 1, "OMPI_MCA_mpi_yield_when_idle": 1}
    return machine.run(*nobody, *hosts, *command, env=env).stdout


def assert_job_runs_on_roceway(machine, *launcher):
    job = (*launcher, "-np", 4, machine.folder / "exchange")
    output = on_hosts(machine, "sh", "-c", '"$@" && cat /proc/net/snmp', "sh", *job)
    assert "4 ranks got the right data" in output
    assert snmp_counter(output, "Udp", "OutDatagrams") >= 10


def configure(machine, source):
    """Configures a build under `source` for the prefix `prefix`, and returns its folder."""
    objects = source / "build/own"
    objects.mkdir(parents=True)
    machine.run("../../configure", "--quiet", f"--prefix={machine.folder}/prefix", cwd=objects)
    return objects


@pytest.fixture
def configured_clone(machine):
    machine.run("clone/autogen.sh")
    return configure(machine, machine.folder / "clone")


def test_a_job_runs_from_a_clone(machine, configured_clone):
    machine.run(*MAKE, "-s", "install", cwd=configured_clone)
    assert_job_runs_on_roceway(machine, machine.folder / "prefix/bin/roceway", "run", "mpirun")


def test_a_job_runs_from_the_tarball(machine, configured_clone):
    machine.run("make", "-s", "dist", cwd=configured_clone)
    (tarball,) = configured_clone.glob("roceway-*.tar.gz")
    unpacked = machine.folder / "unpacked"
    unpacked.mkdir()
    machine.run("tar", "-x", "-f", tarball, "-C", unpacked, "--strip-components", 1)
    machine.run(*MAKE, "-s", "install", cwd=configure(machine, unpacked))
    shutil.rmtree(unpacked)
    assert_job_runs_on_roceway(machine, machine.folder / "prefix/bin/roceway", "run", "mpirun")


@pytest.mark.limit(2 * 3600)
def test_distcheck_passes(machine, configured_clone):
    machine.run(*MAKE, "distcheck", cwd=configured_clone, status=0)


@pytest.fixture
def overlaid(machine):
    """The machine with private overlays for /usr, /etc and /var, so the system stays as it is."""
    holder = machine.start("unshare", "--mount", "sh", "-c", "touch unshared; exec sleep infinity")
    machine.wait_for_cue("unshared")
    inside = dataclasses.replace(machine, prefix=("nsenter", "-t", str(holder.pid), "--mount"))
    for name in ("usr", "etc", "var"):
        upper, work = (machine.folder / "overlay" / name / part for part in ("upper", "work"))
        upper.mkdir(parents=True)
        work.mkdir()
        options = f"lowerdir=/{name},upperdir={upper},workdir={work}"
        inside.run("mount", "-t", "overlay", "overlay", f"/{name}", "-o", options)
    return inside


def bystander(machine):
    """What a job that does not ask for Roceway has loaded, and which signals it catches."""
    return set(on_hosts(machine, "mpirun", "-np", 1, machine.folder / "bystander").splitlines())


@pytest.fixture
def package(machine):
    machine.run("clone/contrib/make-deb", machine.folder)
    (file,) = machine.folder.glob("roceway_*.deb")
    return file


def test_jobs_run_from_the_debian_package_and_others_stay_as_they_were(machine, package, overlaid):
    before = bystander(machine)
    assert any("libmpi" in line for line in before)
    assert any("SigCgt" in line for line in before)

    overlaid.run("dpkg", "--install", package)
    mpirun = ("mpirun", "--mca", "pml", "roceway")
    assert_job_runs_on_roceway(overlaid, *mpirun)
    # This job has no other one-sided component to fall back on.
    assert_job_runs_on_roceway(overlaid, *mpirun, "--mca", "osc", "roceway")
    assert_job_runs_on_roceway(overlaid, "roceway", "run", "mpirun")
    parameters = overlaid.run("ompi_info", "--param", "pml", "roceway", "--level", 9).stdout
    assert "pml_roceway_rails" in parameters
    assert bystander(overlaid) == before

    overlaid.run("dpkg", "--purge", "roceway")
    upper = machine.folder / "overlay/usr/upper"
    files = [str(path.relative_to(upper)) for path in upper.rglob("*") if path.is_file()]
    assert [file for file in files if "roceway" in file] == []
