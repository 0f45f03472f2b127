"""Runs a GoogleTest program as one test of pytest."""

import collections
import shutil
from xml.etree import ElementTree

from support.machine import ROOT
from support.summary import GOOGLE_TESTS, is_allowed_skip

REPORTS = ROOT / "build/reports"


def run_google_tests(request, machine, *command, shards=1):
    """Runs the tests in `shards` processes at once, and leaves their XML in build/reports."""
    __tracebackhide__ = True
    files = [machine.folder / f"shard-{shard}.xml" for shard in range(shards)]
    processes = [
        machine.start(
            *command,
            "--gtest_brief=1",
            f"--gtest_output=xml:{file}",
            env={"GTEST_TOTAL_SHARDS": shards, "GTEST_SHARD_INDEX": shard},
            merged=True,
        )
        for shard, file in enumerate(files)
    ]
    statuses = [process.wait(status=None).status for process in processes]

    counts, unexpected_skips = collections.Counter(), []
    REPORTS.mkdir(parents=True, exist_ok=True)
    for file in filter(lambda file: file.exists(), files):
        shutil.copy(file, REPORTS / f"{request.node.name}-{file.name}".replace("/", "-"))
        for case in ElementTree.parse(file).iter("testcase"):
            name, skip = f"{case.get('classname')}.{case.get('name')}", case.find("skipped")
            if case.find("failure") is not None:
                counts["failed"] += 1
            elif skip is None:
                counts["passed"] += 1
            elif is_allowed_skip(name, skip.get("message", "")):
                counts["skipped"] += 1
            else:
                counts["failed"] += 1
                unexpected_skips.append(f"{name}: {skip.get('message')}")
    request.node.user_properties.append((GOOGLE_TESTS, dict(counts)))

    assert statuses == [0] * shards
    assert unexpected_skips == []
    assert counts["passed"] > 0
