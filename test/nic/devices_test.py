"""The device contract on Soft-RoCE, and the rdma-core that the device needs."""

import pytest

from support.google_tests import run_google_tests
from support.machine import ROOT


@pytest.mark.limit(400)
def test_verbs(request, guest, build):
    run_google_tests(request, guest, ROOT / "test/device/verbs/links", build.folder / "test/verbs")


@pytest.mark.slow
@pytest.mark.limit(300)
def test_configure_refuses_an_old_rdma_core(system, folder):
    package = "Name: libibverbs\nDescription: That of rdma-core 34\nVersion: 1.12.34.0\n"
    (folder / "libibverbs.pc").write_text(package)
    configure = system.run(ROOT / "configure", env={"PKG_CONFIG_PATH": folder}, status="failure")
    assert "rdma-core 35 or later is missing" in configure.output
