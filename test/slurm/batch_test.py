"""The batch scripts of contrib/slurm under a real Slurm, as users without privileges."""

import pwd
import re
import shutil
import tempfile
from pathlib import Path

import pytest

from slurm.cluster import BOTH_PATHS, Job, start_slurm
from support.machine import ROOT, wait_for
from support.users import as_user, public_folder

pytestmark = [pytest.mark.matrix, pytest.mark.limit(300)]


class Cluster:
    """Slurm on two hosts, and copies of what its users need."""

    def __init__(self, hosts, build, files):
        self.files = files
        shutil.copytree(build.prefix, files / "prefix", symlinks=True)
        for file in (build.folder / "test/mpi/mpi_cases", *(ROOT / "contrib/slurm").iterdir()):
            shutil.copy(file, files)
        hosts.run("chmod", "-R", "a+rX", files)
        self.hosts = start_slurm(hosts.with_env(PATH=f"{files}/prefix/bin:{hosts.env['PATH']}"))

    def submit(self, script, *arguments, user="nobody", env=None):
        folder = Path(tempfile.mkdtemp(prefix="job.", dir=self.files))
        shutil.chown(folder, user)
        sbatch = ("sbatch", "--parsable", "--output", "output", self.files / script, *arguments)
        number = self.hosts.run(*as_user(user, folder), *sbatch, env=env).stdout.strip()
        return Job(self.hosts, number, folder)

    def submit_cases(self, script, env=None):
        cases = (self.files / "mpi_cases", "--light", *BOTH_PATHS, "collectives")
        return self.submit(script, *cases, env=env)

    def hold(self, script, user="nobody"):
        """Starts four ranks that exchange messages, and more once their folder has a file `go`."""
        cases = (self.files / "mpi_cases", "--nonzero=sends_network", "doomed.both_send")
        job = self.submit(script, *cases, user=user)
        for rank in range(4):
            wait_for(f"rank {rank} of {user}", (job.folder / f"ready{rank}").exists, seconds=120)
        return job

    def sockets(self, host):
        """A line for each socket on Roceway's ports, which has the number of its user."""
        return self.hosts.on(host).run("ss", "-Hlneut", "sport >= 24791 and sport <= 25814").stdout

    def leftovers(self):
        """The users' processes, Roceway's sockets, and shared memory."""
        return [
            *self._lines("pgrep", "--list-full", "--euid", "nobody,daemon", status=None),
            *(self.sockets("h1") + self.sockets("h2")).splitlines(),
            *self._lines("find", "/dev/shm", "-mindepth", 1),
            *(line for line in self._lines("ipcs", "--shmems") if line.startswith("0x")),
        ]

    def _lines(self, *command, status=0):
        return self.hosts.run(*command, status=status).stdout.splitlines()


@pytest.fixture
def files():
    with public_folder() as folder:
        yield folder


@pytest.fixture
def cluster(files, hosts, build):
    return Cluster(hosts, build, files)


@pytest.mark.parametrize("script", ["srun.sbatch", "mpirun.sbatch", "per-task.sbatch"])
def test_a_batch_script_runs_its_job_on_roceway(cluster, script):
    cluster.submit_cases(script).wait("COMPLETED")


@pytest.mark.parametrize("script", ["srun.sbatch", "mpirun.sbatch"])
def test_scancel_leaves_nothing(cluster, script):
    job = cluster.hold(script)
    assert re.search("mpi_cases.*uid:", " ".join(cluster.leftovers()))
    cluster.hosts.run("scancel", job.number)
    job.wait("CANCELLED")
    wait_for("the job's traces to go", lambda: cluster.leftovers() == [], seconds=120)


@pytest.mark.env(CHECK_OPTIONS="--min-bandwidth=0")  # Other tests may be running.
def test_a_check_comes_first_and_stops_the_job_at_a_fault(cluster):
    assert "No fault found" in cluster.submit_cases("checked.sbatch").wait("COMPLETED")
    chain = "type filter hook input priority 0; udp dport 24791-25814 drop;"
    cluster.hosts.on("h2").run("nft", f"table inet fault {{ chain in {{ {chain} }}; }}")
    output = cluster.submit("checked.sbatch", "echo", "the job ran").wait("FAILED")
    assert "FAULT on rail" in output
    assert "the job ran" not in output


def test_srun_works_where_the_site_exports_nothing(cluster):
    cluster.submit_cases("srun.sbatch", env={"SLURM_EXPORT_ENV": "NONE"}).wait("COMPLETED")


def test_srun_that_would_export_nothing_is_refused(cluster):
    srun = ("srun", "--job-name", "test", "--exp=NONE", "true")
    assert "behind srun" in cluster.hosts.run("roceway", "run", *srun, status=1).output


def test_the_ranks_get_the_variables_whatever_list_the_environment_has(cluster):
    command = ("roceway", "run", "srun", "/usr/bin/printenv", "OMPI_MCA_pml")
    for names in ("", "HOME,NONE", "OMPI_MCA_pml,OMPI_MCA_pml=ob1"):
        assert cluster.hosts.run(*command, env={"SRUN_EXPORT_ENV": names}).stdout == "roceway\n"


@pytest.mark.limit(120)
def test_a_rank_that_finishes_long_before_the_others_is_not_dead(cluster):
    """Rank 2 has a node to itself, and must stay until rank 1 has finished too."""
    program = cluster.files / "straggler"
    cluster.hosts.run("mpicc.openmpi", ROOT / "test/slurm/straggler.c", "-o", program)
    srun = ("srun", "--mpi=pmix", "--nodes=2", "--ntasks=3", "--distribution=plane=2")
    assert "the sum is 3" in cluster.hosts.run("roceway", "run", *srun, program, 5).output


def test_jobs_of_one_user_and_of_two_share_the_hosts(cluster):
    jobs = [cluster.hold("srun.sbatch", user) for user in ("nobody", "daemon", "nobody")]
    for host in ("h1", "h2"):
        owners = re.findall(r"(?m)^udp.* uid:(\d+) ", cluster.sockets(host))
        assert owners.count(str(pwd.getpwnam("nobody").pw_uid)) == 4
        assert owners.count(str(pwd.getpwnam("daemon").pw_uid)) == 2
    for job in jobs:
        (job.folder / "go").touch()
    for job in jobs:
        job.wait("COMPLETED")


@pytest.mark.given("osu")
def test_the_osu_script_gives_eight_results(request, cluster):
    osu = shutil.copytree(request.config.option.osu, cluster.files / "osu")
    cluster.hosts.run("chmod", "-R", "a+rX", osu)
    output = cluster.submit("osu.sbatch", osu, "-m", "8:8", "-i", 10, "-x", 1).wait("COMPLETED")
    assert len(re.findall(r"(?m)^8 +\d", output)) == 8
