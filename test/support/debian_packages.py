"""Debian's packages and their sources, unpacked under build/ and not installed. Needs no root."""

import os
import platform
import pwd
import shutil
import subprocess
from pathlib import Path

import pytest

from support.machine import ROOT
from support.once import SCRATCH, once

KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
# apt's own account may not be able to write where the files go.
APT_GET = ("apt-get", "-qq", "-o", f"APT::Sandbox::User={pwd.getpwuid(os.geteuid()).pw_name}")


def require_debian():
    if not shutil.which("dpkg-query") or platform.freedesktop_os_release()["ID"] != "debian":
        pytest.skip("this is not Debian")


def output_of(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def unpack(*packages):
    """Returns a folder that has the files of these packages, such as usr/bin."""
    require_debian()
    name = packages[0]
    unpacked = ROOT / "build/debian-packages" / name
    if not unpacked.exists():
        work = _work_folder(name, unpacked)
        once(f"download-{name}", "env", "-C", work, *APT_GET, "download", *packages)
        for archive in sorted(work.glob("*.deb")):
            once(f"unpack-{name}-{archive.name}", "dpkg", "-x", archive, work / "files")
        once(f"keep-{name}", "mv", "-T", work / "files", unpacked)
    return unpacked


def unpack_source(package):
    """Returns a folder that has the source of an installed package, with its private headers."""
    require_debian()
    fields = "${source:Package} ${source:Version}"
    source, version = output_of("dpkg-query", "-W", "-f", fields, package).split()
    name = f"{source}-{version}"
    unpacked = ROOT / "build/debian-sources" / name
    if not unpacked.exists():
        work = _work_folder(name, unpacked)
        apt_get = _apt_get_for_sources(work)
        once(f"update-{name}", *apt_get, "update")
        once(f"download-{name}", *apt_get, "source", "--download-only", f"{source}={version}")
        (description,) = work.glob("*.dsc")
        # apt has checked the files against the archive.
        once(f"unpack-{name}", "dpkg-source", "--no-check", "-q", "-x", description, work / "files")
        once(f"keep-{name}", "mv", "-T", work / "files", unpacked)
    return unpacked


def _work_folder(name, unpacked):
    """Files move from here to `unpacked` at the end, so that folder is never incomplete."""
    unpacked.parent.mkdir(parents=True, exist_ok=True)
    work = Path(os.environ[SCRATCH]) / f"debian-{name}"
    work.mkdir(exist_ok=True)
    return work


def _apt_get_for_sources(folder):
    """An apt-get that keeps its state in `folder`, and takes sources from the system's mirror."""
    settings = folder / "apt.conf"
    if not settings.exists():
        for name in ("lists/partial", "cache", "parts"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        release = platform.freedesktop_os_release()["VERSION_CODENAME"]
        mirrors = output_of(
            *("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"),
            *("Created-By: Packages", f"Release: {release}", "Component: main"),
        )
        (folder / "sources.list").write_text(
            "".join(
                f"deb-src [signed-by={KEYRING}] {mirror} {release} main\n"
                for mirror in sorted(set(mirrors.split()))
            )
        )
        settings.write_text(f"""
            Dir::Etc::SourceList "{folder}/sources.list";
            Dir::Etc::SourceParts "{folder}/parts";
            Dir::State::Lists "{folder}/lists";
            Dir::Cache "{folder}/cache";
            // The system's hooks would act on the system's caches.
            #clear APT::Update::Pre-Invoke;
            #clear APT::Update::Post-Invoke;
            #clear APT::Update::Post-Invoke-Success;
        """)
    return ["env", "-C", folder, *APT_GET, "-c", settings]
