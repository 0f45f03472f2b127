"""The programs of GoogleTest and Google Benchmark, which need no test hosts."""

import json
import os

import pytest

from support.google_tests import run_google_tests


@pytest.mark.quick
@pytest.mark.builds("plain", "address", "thread")
@pytest.mark.limit(900)
def test_unit(request, system, build):
    program = build.folder / ("test/threaded" if build.sanitizer == "thread" else "test/unit")
    run_google_tests(request, system, program, shards=len(os.sched_getaffinity(0)))


@pytest.mark.quick
@pytest.mark.limit(300)
def test_the_benchmarks_run(system, build):
    options = "--benchmark_min_time=0.001", "--benchmark_format=json"
    results = json.loads(system.run(build.folder / "test/bench", *options).stdout)["benchmarks"]
    assert results
    assert [result["name"] for result in results if result.get("error_occurred")] == []
