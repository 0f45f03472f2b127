# For RHEL, its rebuilds and Fedora. docs/support.md says how to build it, and how far it was run.

# The Open MPI to build for. The distribution's has no component headers, so its source is needed
# too. For one that has them, give --with ompi_headers.
%{!?ompi_prefix: %global ompi_prefix %{_libdir}/openmpi}
%{!?ompi_package: %global ompi_package openmpi}
%bcond_with ompi_headers
%global ompi_info %{ompi_prefix}/bin/ompi_info
%global ompi_version %(%{ompi_info} --version 2>/dev/null | sed -n 's/^Open MPI v//p' | grep . || echo 0)
%global ompi_series %(echo %{ompi_version} | cut -d . -f 1,2)

# Nothing links to these libraries. Open MPI's package gives its own under other names.
%global __provides_exclude_from ^.*\\.so.*$
%global __requires_exclude ^lib(mpi|open-pal|open-rte|roceway).*$
# The components find Open MPI's libraries by a run path.
%global __brp_check_rpaths %{nil}

Name:           roceway
Version:        0.1.0
Release:        1%{?dist}
Summary:        MPI over Ethernet as RoCE, with or without an RDMA NIC
License:        BSD-3-Clause
Source0:        roceway-%{version}.tar.gz
%if %{without ompi_headers}
Source1:        https://download.open-mpi.org/release/open-mpi/v%{ompi_series}/openmpi-%{ompi_version}.tar.bz2
BuildRequires:  gcc-gfortran perl-interpreter
%endif

BuildRequires:  gcc-c++ >= 11
BuildRequires:  make %{ompi_package}-devel cli11-devel json-devel
BuildRequires:  pkgconfig(ucx) >= 1.13
BuildRequires:  pkgconfig(hwloc) >= 2
BuildRequires:  pkgconfig(libmicrohttpd) >= 0.9.71
BuildRequires:  pkgconfig(libevent) pkgconfig(pmix) pkgconfig(libibverbs) pkgconfig(libisal)
BuildRequires:  pkgconfig(libmnl)
Requires:       %{ompi_package}

%description
Roceway is a UCX transport and a pair of Open MPI components. It drives an RDMA
NIC through libibverbs, and speaks RoCEv2 through a UDP socket where there is
none. Only a job that asks for it, as with "mpirun --mca pml roceway", uses it.
This package is built for Open MPI %{ompi_version}.

%prep
%setup -q
%if %{without ompi_headers}
tar -xf %{SOURCE1}
%endif

%build
%if %{without ompi_headers}
contrib/configure-ompi %{ompi_prefix} openmpi-%{ompi_version} build/ompi %{?ompi_options}
%endif
mkdir -p build/rpm
cd build/rpm
%global _configure ../../configure
%configure --enable-in-ompi --with-ompi=%{ompi_prefix} --libdir=%{_libdir}/roceway \
  %{!?with_ompi_headers:--with-ompi-source=../ompi}
%make_build

%install
%make_install -C build/rpm
find %{buildroot} -name '*.la' -delete
# The two components in Open MPI's own folder.
find %{buildroot} -name 'mca_*_roceway*.so' -not -path '%{buildroot}%{_libdir}/roceway/*' \
  -printf '/%%P\n' >components.list
cp -r README.md CHANGELOG.md docs %{buildroot}%{_datadir}/doc/roceway

%files -f components.list
%license LICENSE
%doc %{_datadir}/doc/roceway
%{_bindir}/roceway
%{_libdir}/roceway
%{_datadir}/roceway
%{_datadir}/bash-completion/completions/roceway
%{_mandir}/man1/roceway.1*
%{_mandir}/man7/roceway-*.7*
