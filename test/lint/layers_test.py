"""Includes point down the layers, and only the folder that wraps a library sees it."""

import re

import pytest

from support.machine import ROOT

pytestmark = [pytest.mark.quick, pytest.mark.aside]

# From the bottom up, as in docs/design.md.
LAYERS = (
    *("base", "progress", "statistics", "diagnosis", "wire", "congestion", "netlink", "device"),
    *("fabric", "endpoint", "uct", "protocol", "gpu", "collective", "report", "check", "cli"),
    "mca",
)


def objection(file, header):
    """Why `file` must not include `header`, or None."""
    top, below = file.split("/")[:2]
    layer, target = below if top == "src" else top, header.split("/")[0]
    if re.match(r"(ompi|opal|orte)[/_]", header) and top != "mca":
        return "only mca sees the inside of Open MPI"
    if header == "mpi.h" and top == "src":
        return "src knows nothing of MPI"
    if target == "infiniband" and not re.match(r"(src|test)/device/verbs", file):
        return "only src/device/verbs sees libibverbs"
    if header.startswith("uct/base/") and not re.match(r"(src|test)/uct/", file):
        return "only src/uct knows the inside of UCX"
    if ".." in header.split("/"):
        return "name it from src or from the top folder"
    if top not in ("src", "mca") or file == "src/precompiled.h":
        return None
    if layer not in LAYERS:
        return f"{layer} is not among the layers"
    if target in ("src", "test", "contrib"):
        return "the product includes only its layers, named from src"
    # UCX has a folder named uct too.
    if target in LAYERS[LAYERS.index(layer) + 1 :] and not header.startswith("uct/api/"):
        return f"{target} is above {layer}"
    return None


def test_every_include_is_allowed():
    includes = [
        (str(path.relative_to(ROOT)), header)
        for folder in ("src", "mca", "test", "contrib")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".cc", ".c", ".h")
        for header in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', path.read_text(), re.MULTILINE)
    ]
    assert includes
    assert {include: why for include in includes if (why := objection(*include))} == {}


@pytest.mark.parametrize(
    ("file", "header"),
    [
        ("src/device/device.h", "endpoint/connection.h"),
        ("src/protocol/worker.h", "ompi/request/request.h"),
        ("src/protocol/worker.h", "mpi.h"),
        ("src/fabric/host.h", "infiniband/verbs.h"),
        ("mca/pml/send.cc", "uct/base/uct_iface.h"),
        ("src/base/log.h", "../wire/mtu.h"),
        ("src/base/log.h", "test/sim/network.h"),
        ("src/unknown/file.h", "base/log.h"),
    ],
)
def test_a_wrong_include_is_refused(file, header):
    assert objection(file, header)
