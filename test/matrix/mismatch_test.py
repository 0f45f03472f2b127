"""What is said about a launcher, a host, a UCX or an Open MPI that does not go with a build."""

import shutil

import pytest

from support.machine import ROOT, write_script

pytestmark = [pytest.mark.matrix, pytest.mark.limit(120)]


def roceway_run(machine, build, *arguments, **options):
    """The output of `roceway run`, with the build first in PATH."""
    machine = machine.with_env(PATH=f"{build.prefix}/bin:{machine.env['PATH']}")
    return machine.run("roceway", "run", *arguments, merged=True, **options).output


def with_mount_on_h2(hosts, arguments):
    """The hosts, where all that mpirun starts on h2 sees one more mount."""
    enter = f'mount {arguments} && exec /run/netns/.agent --enter "$@"'
    agent = write_script(
        hosts.folder / "agent", f"""exec unshare --mount sh -c '{enter}' sh "$@" """
    )
    return hosts.with_env(OMPI_MCA_plm_rsh_agent=agent, PRTE_MCA_plm_ssh_agent=agent)


@pytest.fixture
def newer_h2(hosts, build):
    """Hosts of which h2 has a Roceway of the wire version 200."""
    newer = write_script(hosts.folder / "newer", "echo 200")
    return with_mount_on_h2(hosts, f"--bind {newer} {build.roceway}")


def test_another_mpirun_is_refused_unless_it_only_needs_ucx(local, build, folder):
    version = "mpirun (Open MPI) 3.1.6"
    write_script(folder / "other/mpirun", f'[ "$1" != --version ] || echo "{version}"')
    other_first = local.with_env(PATH=f"{folder}/other:{local.env['PATH']}")
    output = roceway_run(other_first, build, "mpirun", "true", status=1)
    assert f'as "{version}", but this Roceway was built for Open MPI' in output
    assert roceway_run(local, build, "--ucx", "other/mpirun", "true") == ""


def test_mpich_is_refused(local, build):
    local.require("mpiexec.mpich", "mpich")
    assert "HYDRA" in roceway_run(local, build, "mpiexec.mpich", "-n", 1, "true", status=1)


def test_a_wrapper_around_our_mpirun_is_named_and_run(local, build, folder):
    write_script(folder / "wrapper/mpirun", f'exec {shutil.which("mpirun")} "$@"')
    output = roceway_run(local, build, "wrapper/mpirun", "--version")
    assert "if it is a wrapper around that one\nmpirun (Open MPI)" in output


def test_equal_hosts_draw_no_word_and_leave_the_job_its_input(hosts, build):
    job = ("mpirun", "-np", 1, "-H", "h1,h2", "cat")
    assert roceway_run(hosts, build, *job, stdin="input\n") == "input\n"


def test_a_host_without_roceway_is_named_and_the_job_fails(hosts, build):
    bare_h2 = with_mount_on_h2(hosts, f"-t tmpfs none {build.prefix}")
    job = ("mpirun", "-np", 2, "-H", "h1,h2", build.folder / "test/mpi/mpi_cases", "self")
    output = roceway_run(bare_h2, build, *job, status="failure")
    assert output.startswith("roceway: warning: Roceway is missing on h2: ")


def test_a_host_of_another_wire_version_is_named(newer_h2, build):
    ours = newer_h2.run(build.roceway, "--wire-version").stdout.strip()
    on_both = ("-np", 2, "--host", "h1,h2", "true")
    output = roceway_run(newer_h2, build, "mpirun", "--mca", "mpi_yield_when_idle", 1, *on_both)
    assert f'wire version "200" on h2, and {ours} here' in output
    assert roceway_run(newer_h2, build, "--no-host-check", "mpirun", *on_both) == ""
    # The second --host is an argument of the program.
    on_h1 = ("-np", 1, "--host", "h1", "true", "--host", "h2")
    assert roceway_run(newer_h2, build, "mpirun", *on_h1) == ""


def test_hosts_are_asked_wherever_the_command_names_them(newer_h2, build, folder):
    (folder / "apps").write_text("-np 1 -H h1 true\n-np 1 -H h2 true\n")
    for words in ("-np 1 -H h1 -path test true : -np 1 -H h2 true", "--app apps"):
        assert '"200" on h2, and' in roceway_run(newer_h2, build, "mpirun", *words.split())


@pytest.mark.env(SLURM_JOB_ID=1, SLURM_JOB_NUM_NODES=2, ANSWER="roceway-host n2 missing")
def test_srun_on_all_nodes_asks_them(local, build, folder):
    write_script(folder / "slurm/srun", 'case $* in *roceway-hosts*) echo "$ANSWER" ;; esac')
    for all_nodes in ("-n 4", "-N2", "-N 2", "--nodes=2", "--nodes 2"):
        output = roceway_run(local, build, "slurm/srun", *all_nodes.split(), "true")
        assert "Roceway is missing on n2" in output
    for one_node in ("-N 1", "-p test -lN1", "--nodel=n1"):
        assert roceway_run(local, build, "slurm/srun", *one_node.split(), "true") == ""
    assert "no host answered" in roceway_run(local, build, "slurm/srun", "true", env={"ANSWER": ""})


def test_srun_that_would_drop_the_variables_is_refused(local, build, folder):
    write_script(folder / "slurm/srun", "echo started")
    for options in ("-n 2 --export=NONE", "--export PATH"):
        output = roceway_run(local, build, "slurm/srun", *options.split(), "true", status=1)
        assert "behind srun" in output
    output = roceway_run(local, build, "slurm/srun", "--export=ALL,A=b", "true", "--export=NONE")
    assert "started" in output


@pytest.mark.usefixtures("build")  # It makes the script configure.
def test_configure_refuses_an_unknown_ucx_by_name(local, folder):
    libraries = folder / "ucx/lib"
    (libraries / "pkgconfig").mkdir(parents=True)
    description = f"libdir={libraries}\nName: ucx\nDescription: ucx\nVersion: 1.99.0\n"
    (libraries / "pkgconfig/ucx.pc").write_text(description)
    output = local.run(ROOT / "configure", "--with-ucx=ucx", status=1).output
    assert f"UCX 1.99.0 in {libraries} is not supported: name one of 1.13, 1.14" in output


def make_library(machine, source, *flags):
    """Compiles C to a library that is to be preloaded."""
    library = machine.folder / "preloaded.so"
    machine.run("cc", "-shared", "-fPIC", "-x", "c", "-o", library, "-", *flags, stdin=source)
    return library


def ucx_that_claims(machine, minor):
    source = f"""
        void ucp_get_version(unsigned* major, unsigned* minor, unsigned* patch) {{
          *major = 1, *minor = {minor}, *patch = 0;
        }}"""
    return make_library(machine, source)


def open_mpi_that_claims(machine, release):
    source = f"""
        int PMPI_Get_library_version(char* text, int* size) {{
          *size = __builtin_sprintf(text, "Open MPI v{release}, package: other");
          return 0;
        }}"""
    return make_library(machine, source)


def refusal(hosts, build, library, ranks=1):
    """The output of a job that fails as it has `library` preloaded."""
    options = ("-np", ranks, "-x", f"LD_PRELOAD={library}")
    program = (build.folder / "test/mpi/mpi_cases", "self")
    return roceway_run(hosts, build, "mpirun", *options, *program, status=1)


def test_an_unknown_ucx_is_refused_by_name_at_load_time(local, hosts, build):
    library = ucx_that_claims(local, 99)
    text = f"has UCX 1.99 ({library}), which this Roceway does not support"
    assert text in roceway_run(local, build, "--ucx", "ucx_info", "-d", env={"LD_PRELOAD": library})
    assert text in refusal(hosts, build, library, ranks=2)


def test_a_ucx_with_the_layout_of_another_release_is_refused_at_load_time(local, hosts, build):
    installed = local.run("pkg-config", "--modversion", "ucx").stdout
    minor = 18 if installed.startswith("1.13.") else 13
    library = ucx_that_claims(local, minor)
    text = f"has UCX 1.{minor} ({library}), whose uct_component_t is not laid out as in"
    assert text in roceway_run(local, build, "--ucx", "ucx_info", "-d", env={"LD_PRELOAD": library})
    assert text in refusal(hosts, build, library)


@pytest.mark.usefixtures("open_mpi_4_1")
def test_derived_datatypes_arrive_under_the_name_of_open_mpi_4_1_0(hosts, build):
    """That release unpacks wrongly, so Roceway does it another way there."""
    preload = ("-x", f"LD_PRELOAD={open_mpi_that_claims(hosts, '4.1.0')}")
    options = ("-np", 2, "-H", "h1,h2", *preload, "--mca", "mpi_yield_when_idle", 1)
    program = (build.folder / "test/mpi/mpi_cases", "--light", "datatypes", "truncation")
    roceway_run(hosts, build, "mpirun", *options, *program, status=0)


def test_a_vendors_open_mpi_of_another_layout_is_refused_at_load_time(
    hosts, build, open_mpi_release
):
    source = f"""
        #include <opal/class/opal_object.h>
        extern opal_class_t ompi_win_t_class;
        int PMPI_Get_library_version(char* text, int* size) {{
          ompi_win_t_class.cls_sizeof += 8;
          *size = __builtin_sprintf(text, "Open MPI v{open_mpi_release}rc1, package: other");
          return 0;
        }}"""
    flags = [hosts.run("mpicc.openmpi", f"--showme:{step}").stdout for step in ("compile", "link")]
    output = refusal(hosts, build, make_library(hosts, source, *" ".join(flags).split()))
    assert f"has loaded Open MPI v{open_mpi_release}rc1, whose ompi_win_t has" in output


def test_another_series_of_open_mpi_is_refused_by_name_at_load_time(hosts, build):
    output = refusal(hosts, build, open_mpi_that_claims(hosts, "4.0.7"))
    assert "has loaded Open MPI v4.0.7, but this Roceway was built for" in output
