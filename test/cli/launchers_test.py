"""`roceway run` refuses a launcher that would not let Roceway carry the job.

`true` stands for a wrapper such as `time`, and keeps the launcher from running.
"""

import os

import pytest

pytestmark = [pytest.mark.quick, pytest.mark.builds("plain", "address")]

RUN = "run", "true"
RUN_UCX = "run", "--ucx", "true"

MPIRUN_FILES = {
    "apps": "-np 1 -x OMPI_MCA_pml=ob1 ./app\n",
    "tuned-apps": "-np 1 --tune option.conf ./app\n",
    "option.conf": '--mca pml "ob1"\n',
    "plain.conf": "pml = ob1\n",
    "variable.conf": "-x OMPI_MCA_pml = ob1\n",
    "good.conf": "# pml = ob1\npml = roceway\nbtl = self # pml=ob1\n",
}


@pytest.fixture
def mpirun_files(folder):
    for name, text in MPIRUN_FILES.items():
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("true -np 2 --mca pml ob1", "OMPI_MCA_pml=ob1"),
        ("true -x OMPI_MCA_pml=ucx", "OMPI_MCA_pml=ucx"),
        ("true srun --export=ALL,OMPI_MCA_pml=ob1", "OMPI_MCA_pml=ob1"),
        ("--ucx true -x UCX_TLS=tcp", "UCX_TLS=tcp"),
        ("--ucx true -x UCX_NET_DEVICES=mlx5_0:1", "UCX_NET_DEVICES=mlx5_0:1"),
        ("--ucx true mpiexec -genv UCX_TLS tcp", "UCX_TLS=tcp"),
    ],
)
def test_another_transport_on_the_command_line_is_refused(roceway, words, named):
    assert named in roceway.refusal("run", *words.split(), "./app")


def test_another_transport_in_a_shells_command_is_refused(roceway):
    assert "OMPI_MCA_pml=ob1" in roceway.refusal(*RUN, "sh", "-c", "mpirun --mca pml ob1 ./app")


@pytest.mark.usefixtures("mpirun_files")
@pytest.mark.parametrize(
    "words",
    [
        "--omca pml ob1",
        "--gom pml ob1",
        "--mca ompi_pml ob1",
        "--x=OMPI_MCA_pml=ob1",
        "--mca mca_base_env_list A;OMPI_MCA_pml=ob1",
        "--app apps",
        "--app=tuned-apps",
        "--tune option.conf",
        "--tun good.conf,plain.conf",
        "-am plain.conf",
        "--mca mca_base_envar_file_prefix variable.conf",
        "-wdir test ./app : -tune variable.conf",
        "--gpmixmca a b --tune plain.conf",
    ],
)
def test_mpirun_that_would_select_another_pml_is_refused_however_it_is_told(roceway, words):
    assert "OMPI_MCA_pml=ob1" in roceway.refusal(*RUN, "mpirun", *words.split(), "./app")


@pytest.mark.usefixtures("mpirun_files")
@pytest.mark.parametrize(
    "words",
    [
        "--mca pml roceway --mca pml_roceway_rails e0 --mca pml",
        "mpirun --tune good.conf ./app",
        "srun -p test -l --exclusive --export=A=b,ALL ./app --export=NONE",
    ],
)
def test_harmless_options_are_accepted(roceway, words):
    roceway.output(*RUN, *words.split(), status=0)


def test_a_pipe_is_refused_as_a_file_of_mpirun_but_not_of_the_program(roceway, folder):
    os.mkfifo(folder / "pipe")
    assert "is a pipe" in roceway.refusal(*RUN, "mpirun", "--app", "pipe")
    roceway.output(*RUN, "mpirun", "-np", 2, "./app", "--config", "pipe", "--person", "bob")


@pytest.mark.parametrize(
    "words",
    [
        "true mpirun --personality prte",
        "true mpiexec -genv A b -envnone",
        "--ucx true mpiexec -genvnone",
    ],
)
def test_a_launcher_that_would_drop_the_variables_is_refused(roceway, words):
    assert "would not hand on" in roceway.refusal("run", *words.split(), "./app")


def test_open_mpis_own_variables_cannot_select_another_pml(roceway):
    said = roceway.output("run", "printenv", "OMPI_MCA_ompi_pml", OMPI_MCA_ompi_pml="ob1")
    assert "replaced by roceway\nroceway" in said
    assert "env_list sets" in roceway.refusal(*RUN, OMPI_MCA_mca_base_env_list="OMPI_MCA_pml=ob1")


def test_open_mpis_own_files_cannot_select_another_pml(roceway, files):
    files.user.write_text("pml = ob1\n")
    roceway.output(*RUN, status=0)
    files.site.write_text("mca_base_env_list = A;OMPI_MCA_pml=ob1\n")
    assert 'openmpi-mca-params.conf" sets' in roceway.refusal(*RUN)
    files.site.unlink()
    files.override.write_text("pml = ob1\n")
    assert 'override.conf" sets' in roceway.refusal(*RUN)


def test_ucx_speaks_up_where_mpirun_cannot_forward_both_lists(roceway, system):
    assert "Use -x" in roceway.refusal(*RUN_UCX, "--mca", "mca_base_env_list", "MINE")
    # Open MPI 5 has one list.
    if " 4." in system.run("mpirun", "--version").stdout:
        assert "ignores -x in a --tune file" in roceway.output(*RUN_UCX, "--tune", "mine.conf")


@pytest.mark.parametrize(
    "words",
    [
        "-p test --export=NONE",
        "-lp test --export NONE",
        "--part test --exp=NONE",
        "--export=",
        "-J -- --export=HOME",
        "--site-flag --site-value true --export=NONE,ALL",
        '-K --export=A="1,ALL,2"',
        "-n 1 ./app : -p test --export=NONE",
    ],
)
def test_srun_that_would_drop_the_variables_is_refused_however_it_is_told(roceway, words):
    assert "behind srun" in roceway.refusal(*RUN, "srun", *words.split(), "./app")


@pytest.mark.parametrize("options", ["--export=NONE", "--exp NONE", '-J "a b" --export-file=list'])
def test_a_batch_script_that_would_drop_the_variables_is_refused(roceway, folder, options):
    (folder / "job").write_text(f"#!/bin/sh\n#SBATCH {options}\n")
    assert "behind srun" in roceway.refusal(*RUN, "sbatch", "-p", "test", "job")


def test_slurms_variables_that_would_drop_ours_are_refused(roceway):
    inner = "env", "SLURM_EXPORT_ENV=NONE", "true", "srun", "./app"
    assert "behind srun" in roceway.refusal("run", *inner)
    assert "behind srun" in roceway.refusal(*RUN, "sbatch", "--wrap", "./app", SBATCH_EXPORT="NONE")


def test_the_srun_in_a_wrapped_command_is_examined(roceway):
    assert "behind srun" in roceway.refusal(*RUN, "sbatch", "--wrap=cd x; srun --export=NONE ./app")
    roceway.output(*RUN, "sbatch", "--wrap", "srun --export='ALL' ./app", status=0)


def test_sruns_lists_in_the_environment_get_the_variables(roceway):
    def list_after(name, value):
        return roceway.stdout("run", "printenv", name, **{name: value})

    ours = "OMPI_MCA_pml,OMPI_MCA_mca_base_component_path,"
    for name in ("SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV", "SLURM_EXPORT_ENV_HET_GROUP_1"):
        for value in ("", "none", "NONE,A"):
            assert list_after(name, value).startswith(ours)
    assert list_after("SLURM_EXPORT_ENV", "A,NONE").startswith(f"A,{ours}")
    assert list_after("SLURM_EXPORT_ENV", "A,ALL") == "A,ALL\n"
