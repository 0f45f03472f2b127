"""Follows docs/site.md on the test Slurm, by running the blocks of commands that the page shows.

/opt and the folders of /etc that the page changes are copies, which only the test hosts see.
"""

import re
import shutil
from pathlib import Path

import pytest

from slurm.cluster import BOTH_PATHS, Job, start_slurm
from support.downloads import from_conda_forge
from support.machine import ROOT, write_script
from support.users import as_user

pytestmark = [pytest.mark.matrix, pytest.mark.limit(300)]

HOME = "/opt/home"
SITE_FILE = "2. Write the site's file"
CHECK = "3. Check the hosts"
MODULE = "4. Load the module for everyone"


def block(heading, index=0):
    """One of the blocks of commands under a heading of the page."""
    sections = re.split(r"(?m)^## ", (ROOT / "docs/site.md").read_text())
    (section,) = (section for section in sections if section.startswith(f"{heading}\n"))
    return re.findall(r"(?ms)^```sh\n(.+?)\n```$", section)[index]


class Site:
    """A cluster with what `make install` to the prefix /opt/roceway would leave."""

    def __init__(self, hosts, build, apptainer=None):
        opt = hosts.folder / "opt"
        self.home = opt / "home"
        self.home.mkdir(parents=True)
        shutil.copy(build.folder / "test/mpi/mpi_cases", self.home)
        shutil.copytree(build.prefix, opt / "roceway", symlinks=True)
        module = opt / "roceway/share/roceway/modulefiles/roceway"
        module.write_text(module.read_text().replace(str(build.prefix), "/opt/roceway"))
        hosts.run("chmod", "-R", "a+rX", opt)
        shutil.chown(self.home, "nobody")
        for name in ("openmpi", "profile.d"):
            copy = shutil.copytree(f"/etc/{name}", opt / name, symlinks=True)
            hosts.run("mount", "--bind", copy, f"/etc/{name}")
        if apptainer:
            hosts.run("mount", "--bind", "--mkdir", apptainer, opt / "apptainer")
        hosts.run("mount", "--rbind", opt, "/opt")
        self.hosts = start_slurm(hosts)

    def as_root(self, *blocks):
        return self.hosts.run("bash", "-ec", "\n".join(blocks))

    def run_job(self, line, *arguments, state="COMPLETED", env=None):
        """Runs a line as the batch job of a user who has just logged in, and returns its output.

        There, `./app` is mpi_cases with these arguments.
        """
        write_script(self.home / "app", f"exec {HOME}/mpi_cases {' '.join(arguments)}")
        write_script(self.home / "job", line, shell="/bin/bash")
        (self.home / "output").unlink(missing_ok=True)
        sbatch = "sbatch --parsable --nodes=2 --ntasks-per-node=2 --output output job"
        login = ("bash", "-lc", f"PATH=/opt/apptainer/bin:$PATH && {sbatch}")
        number = self.hosts.run(*as_user("nobody", HOME), *login, env=env).stdout.split()[-1]
        return Job(self.hosts, number, self.home).wait(state)

    def assert_runs_on_roceway(self, line, env=None):
        cases = ("sizes", "one_sided.fences_separate_rounds")
        output = self.run_job(line, "--light", *BOTH_PATHS, *cases, env=env)
        assert not re.search("(?m)^roceway:", output)

    def assert_is_stock(self, line):
        assert not re.search("(?m)^roceway:", self.run_job(line, "--light", "--stock", "self"))
        # Without --stock, the program demands that this be true.
        assert "Roceway is the PML" in self.run_job(line, "--light", "self", state="FAILED")


@pytest.fixture
def site(hosts, build):
    return Site(hosts, build)


def test_installing_changes_no_job(site):
    site.assert_is_stock("srun --mpi=pmix ./app")


def test_the_hosts_have_the_sites_settings(site):
    site.as_root(block(SITE_FILE))
    # The option goes to `roceway check`, as other tests may be running.
    output = site.as_root(f"{block(CHECK)} --min-bandwidth=0").stdout
    assert len(re.findall("peer_timeout.*/etc/openmpi/openmpi-mca-params.conf", output)) == 2
    assert "No fault found" in output


def test_jobs_run_on_roceway(site):
    site.as_root(block(SITE_FILE), block(MODULE))
    for line in block(MODULE, 1).splitlines():
        site.assert_runs_on_roceway(line)


def test_a_user_opts_out(site):
    site.as_root(block(SITE_FILE), block(MODULE))
    for line in block("Opting out").splitlines():
        site.assert_is_stock(line)


@pytest.fixture
def apptainer():
    return from_conda_forge("apptainer", "apptainer", "bin/apptainer", dependencies=True)


def test_containers_run_on_roceway(apptainer, hosts, build):
    site = Site(hosts, build, apptainer)
    site.as_root(block(SITE_FILE), block(MODULE))
    # The image is empty but for the host's own /usr.
    image = site.home / "image"
    for name in ("usr", "etc", "opt", "tmp", "proc", "sys", "dev", "run", "var/tmp"):
        (image / name).mkdir(parents=True)
    for name in ("bin", "lib", "lib64", "sbin"):
        (image / name).symlink_to(Path("/", name).readlink())
    binds = {"APPTAINER_BIND": f"/usr,/etc/alternatives,/etc/ld.so.cache,/etc/passwd,/run,{HOME}"}
    for namespaces in ({}, {"APPTAINER_UNSHARE_PID": 1, "APPTAINER_UNSHARE_IPC": 1}):
        for line in block("Containers").splitlines():
            site.assert_runs_on_roceway(line, env=binds | namespaces)
