"""The rule for skips, and the last line of a run."""

import collections
import fnmatch
import re
import tomllib

import pytest

from support.machine import ROOT

# A folder's file of this name lists those of its tests that may skip. Each entry has `tests`, which
# are names of pytest or GoogleTest with * for any text, and `reason`, a regular expression.
ALLOWED_SKIPS = "allowed_skips.toml"
# The property by which a test that runs a GoogleTest program gives that program's counts.
GOOGLE_TESTS = "google_tests"


def is_allowed_skip(name, reason):
    return any(
        re.search(skip["reason"], reason, re.MULTILINE)
        and fnmatch.fnmatch(name, pattern.replace("[", "[[]"))
        for file in (ROOT / "test").rglob(ALLOWED_SKIPS)
        for skip in tomllib.loads(file.read_text())["skip"]
        for pattern in skip["tests"]
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped:
        name, reason = item.nodeid.removesuffix("@busy"), report.longrepr[2]
        if not is_allowed_skip(name, reason.removeprefix("Skipped: ")):
            report.outcome = "failed"
            report.longrepr = f"{reason}\nNo {ALLOWED_SKIPS} lets {name} skip for that reason."


class Tally:
    """Counts each test once, and a GoogleTest program as all of its tests."""

    def __init__(self):
        self._counts = {}

    def pytest_collectreport(self, report):
        if report.failed:
            self._counts[report.nodeid] = {"failed": 1}

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            counts = dict(dict(report.user_properties).get(GOOGLE_TESTS, {report.outcome: 1}))
            if report.failed:
                counts["failed"] = counts.get("failed") or 1
            self._counts[report.nodeid] = counts

    def pytest_sessionfinish(self, exitstatus):
        if exitstatus != 0 and not any(counts.get("failed") for counts in self._counts.values()):
            self._counts["the run"] = {"failed": 1}

    def pytest_unconfigure(self, config):
        if self._counts and not config.option.collectonly:
            total = sum(map(collections.Counter, self._counts.values()), collections.Counter())
            skipped = f", {total['skipped']} skipped" if total["skipped"] else ""
            print(f"{total['passed']} passed, {total['failed']} failed{skipped}")


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Tally())
