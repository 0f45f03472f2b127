"""`roceway report` and `roceway compare`, without jobs. test/ops has the tests with jobs."""

import pytest

from support.machine import ROOT

pytestmark = [pytest.mark.quick, pytest.mark.builds("plain", "address")]

SAMPLE = ROOT / "test/report/samples/v1-imbalance.json"


def test_report_refuses_what_it_cannot_read_or_write(roceway, prefix, folder):
    cut = folder / "cut.json"
    cut.write_bytes(SAMPLE.read_bytes()[:900])
    assert "is cut short after 900 bytes" in roceway.refusal("report", cut)
    assert "cannot be read: No such file" in roceway.refusal("report", "absent.json")
    assert "is not a report" in roceway.refusal("report", "/dev/zero")
    assert "has no report" in roceway.refusal("report", prefix)
    assert "cannot write" in roceway.refusal("report", SAMPLE, "--html", "absent/page.html")
    assert "names the report itself" in roceway.refusal("report", cut, "--html", "./cut.json")


@pytest.mark.parametrize("command", ["roceway run mpirun true", "mpirun --mca pml roceway true"])
def test_compare_refuses_to_compare_roceway_with_itself(roceway, command):
    assert "both sides" in roceway.refusal("compare", *command.split())


def test_compare_times_both_sides(roceway):
    slow_on_roceway = "sh", "-c", '[ "$OMPI_MCA_pml" != roceway ] || sleep 0.5'
    assert "Roceway was slower" in roceway.output("compare", "--runs", 4, *slow_on_roceway)


def test_compare_stops_at_a_failure_or_a_signal(roceway):
    fails, interrupts = "echo its last words; exit 5", "kill $PPID; exec sleep 60"
    assert "its last words" in roceway.output("compare", "sh", "-c", fails, status=5)
    assert "was interrupted" in roceway.output("compare", "sh", "-c", interrupts, status=143)
