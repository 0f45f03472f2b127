"""Runs each libFuzzer target from its seeds.

Each makes a few runs, the same ones every time. With --fuzz SECONDS it goes on from the corpus that
earlier runs have left in build/fuzz. An input that fails is kept there too.
"""

import os
import re
from pathlib import Path

import pytest

from support.machine import ROOT
from support.once import WHEN_IDLE, once

pytestmark = [pytest.mark.quick, pytest.mark.builds("address")]

HERE = Path(__file__).parent
FOLDER = ROOT / "build/fuzz"

# The sources under src that read from the network.
PARSERS = [
    "wire/packet.cc",
    "wire/ack_extension.cc",
    "check/archive.cc",
    "check/probe/probe.cc",
    "diagnosis/rank_state.cc",
    "device/engine/rc/responder.cc",
    "device/engine/rc/requester/requester.cc",
    "endpoint/address.cc",
    "endpoint/control.cc",
    "endpoint/active_state.cc",
    "endpoint/local/datagram_router.cc",
    "endpoint/rc/handshake.cc",
    "endpoint/send/software_rma.cc",
    "endpoint/send/rma_emulator.cc",
    "endpoint/ud/reassembly.cc",
    "endpoint/ud/datagram.cc",
    "endpoint/ud/ud_receiver.cc",
    "endpoint/ud/stream_sender.cc",
    "protocol/peer/worker_address.cc",
    "protocol/inbox.cc",
    "protocol/receiver.cc",
    "protocol/sender.cc",
    "protocol/rma/memory/layout.cc",
    "protocol/rma/operation.cc",
    "protocol/rma/service.cc",
]


def targets_in(source):
    return re.findall(r'\bTarget\{\s*"(\w+)"', (HERE / source).read_text())


STATEFUL_TARGETS = targets_in("stateful.cc")
TARGETS = targets_in("codecs.cc") + STATEFUL_TARGETS


def pytest_generate_tests(metafunc):
    if "target" in metafunc.fixturenames:
        limit = pytest.mark.limit(180 + (metafunc.config.option.fuzz or 0))
        metafunc.parametrize("target", [pytest.param(name, marks=limit) for name in TARGETS])


@pytest.fixture
def fuzzer(build):
    FOLDER.mkdir(exist_ok=True)
    make = "make", "-s", "-C", FOLDER, "-f", HERE / "fuzzer.mk", f"-j{len(os.sched_getaffinity(0))}"
    parsers = " ".join(str(ROOT / "src" / parser) for parser in PARSERS)
    once("fuzzer", *WHEN_IDLE, *make, f"ROOT={ROOT}", f"BUILD={build.folder}", f"PARSERS={parsers}")
    return FOLDER / "fuzz"


# This test is the first to want the fuzzer, which is thus built while other tests run.
@pytest.mark.aside
def test_no_target_is_left_out(system, fuzzer):
    assert TARGETS
    assert system.run(fuzzer, "--list").stdout.split() == TARGETS


def test_no_input_breaks_a_parser(request, system, fuzzer, target):
    if seconds := request.config.option.fuzz:
        corpus, effort = FOLDER / "corpus" / target, [f"-max_total_time={seconds}"]
    else:
        runs = 300 if target in STATEFUL_TARGETS else 5000
        # What it learns from comparisons includes addresses, which differ from run to run.
        effort = ["-seed=1", "-use_cmp=0", "-reload=0", f"-runs={runs}"]
        corpus = system.folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    options = "-max_len=4200", "-timeout=60", f"-artifact_prefix={FOLDER}/{target}-"
    log = system.run(fuzzer, f"--target={target}", corpus, *effort, *options).stderr
    assert re.search(r"^Done [1-9]\d* runs", log, re.MULTILINE)
