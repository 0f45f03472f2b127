"""`roceway env`, for shells and for module files."""

import pytest

pytestmark = [pytest.mark.quick, pytest.mark.builds("plain", "address")]


def transport_variables(process):
    prefixes = "OMPI_", "UCX_", "ROCEWAY_", "LD_"
    return sorted(line for line in process.stdout.splitlines() if line.startswith(prefixes))


@pytest.mark.parametrize("route", [[], ["--ucx"]], ids=["pml", "ucx"])
def test_a_shell_gets_what_run_gives_however_often_it_asks(system, route):
    system = system.with_env(
        OMPI_MCA_osc='it\'s "$odd" `x`\\ *',
        ROCEWAY_RAILS="e0 e*",
        # The second roceway starts with our library preloaded, ahead of a sanitizer's runtime.
        ASAN_OPTIONS="verify_asan_link_order=0",
    )
    twice = 'eval "$(roceway env "$@")"; eval "$(roceway env "$@")"; env'
    from_env = transport_variables(system.run("sh", "-c", twice, "sh", *route))
    assert from_env == transport_variables(system.run("roceway", "run", *route, "env"))


def test_a_job_that_opts_out_keeps_the_sites_components(roceway, files, prefix):
    files.site.write_text("osc = ^ucx\nmca_base_component_path = /a:/b\n")
    script = roceway.stdout("env")
    assert "OMPI_MCA_osc" not in script
    assert f"component_path='/a:/b:{prefix}/lib/openmpi'" in script
    files.user.write_text("osc = ucx\n")
    assert "OMPI_MCA_osc='roceway,ucx,sm'" in roceway.stdout("env")


def test_a_bad_setting_is_only_a_warning_for_a_module(roceway):
    roceway = roceway.with_env(ROCEWAY_PORTS=80, ROCEWAY_OFFLOAD="off")
    assert 'ROCEWAY_PORTS="80" is not allowed' in roceway.refusal("env")
    assert 'warning: ROCEWAY_PORTS="80" is not allowed' in roceway.output("env", "--module")
    lines = roceway.stdout("env", "--module").splitlines()
    settings = [line for line in lines if "pml_roceway_" in line]
    assert settings == ['setenv OMPI_MCA_pml_roceway_offload "off"']


def test_a_module_file_holds_its_values_in_tcl(roceway, system):
    odd = r"[exit 1] $x \"{"
    module = roceway.stdout("env", "--ucx", "--module", OMPI_MCA_osc=odd)
    assert module.startswith("#%Module1.0\n")
    (system.folder / "module").write_text(module)
    script = """
        proc module-whatis text {}
        proc setenv {name value} {set ::values($name) $value}
        source module
        puts $values(OMPI_MCA_osc)
    """
    assert system.run("tclsh", stdin=script).stdout == f"{odd}\n"
