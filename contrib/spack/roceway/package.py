"""The Spack recipe. docs/support.md says how to use it, and how far it was run."""

import os

from spack.package import Executable, conflicts, depends_on, license, run_before, version
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage


class Roceway(AutotoolsPackage):
    """MPI over Ethernet as RoCE, with or without an RDMA NIC."""

    # No release has an address yet, so `spack dev-build` takes it from a clone or a tarball.
    manual_download = True
    url = "file:///roceway-0.1.0.tar.gz"
    build_directory = "spack-build"

    license("BSD-3-Clause")
    version("0.1.0")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build")  # For the configure of Open MPI.
    for tool in ("autoconf", "automake@1.16:", "libtool", "m4", "perl", "pkgconfig"):
        depends_on(tool, type="build")
    depends_on("cli11", type="build")
    depends_on("nlohmann-json", type="build")

    depends_on("openmpi@4.1:5.0", type=("build", "link", "run"))
    depends_on("ucx@1.13:1.22")
    depends_on("rdma-core@35:")
    depends_on("hwloc@2:")
    depends_on("libmicrohttpd@0.9.71:")
    for library in ("isa-l", "libevent", "libmnl", "pmix"):
        depends_on(library)

    conflicts("%gcc@:10", msg="Roceway needs C++20")
    conflicts("^openmpi@5: ~atomics", msg="The C11 atomics of Open MPI 5 do not compile as C++")

    @property
    def ompi_tree(self) -> str:
        return os.path.join(self.stage.source_path, "spack-ompi")

    @run_before("configure")
    def configure_open_mpi(self) -> None:
        """Spack installs Open MPI without its component headers, so its source is staged again."""
        ompi = self.spec["openmpi"]
        ompi.package.do_patch()
        script = Executable(os.path.join(self.stage.source_path, "contrib", "configure-ompi"))
        script(ompi.prefix, ompi.package.stage.source_path, self.ompi_tree)

    def configure_args(self) -> list[str]:
        return [
            f"--with-ompi={self.spec['openmpi'].prefix}",
            f"--with-ompi-source={self.ompi_tree}",
            f"--with-ucx={self.spec['ucx'].prefix}",
        ]
