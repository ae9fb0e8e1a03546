# `contrib/packaging/build --rpm` builds this. By hand, define these macros for rpmbuild:
#
#   dovetail_version  that of the tarball which `make dist` made
#   slurm_version     that of the installed Slurm, such as 24.11.5
#   slurm_source      the folder of that Slurm's source
#   slurm_build       where that source was configured, if not in place
#   slurm_prefix      where that Slurm is installed, if not in /usr
#   more_options      for configure, such as --enable-untested-slurm
#
# `--without cctz` and `--without libcsv` do without those libraries; see doc/building.md.
%bcond_without cctz
%bcond_without libcsv
%{!?dovetail_version:%{error:define dovetail_version; see the top of dovetail.spec}}
%{!?slurm_version:%{error:define slurm_version; see the top of dovetail.spec}}
%{!?slurm_source:%{error:define slurm_source; see the top of dovetail.spec}}

# Slurm's clients load the plugins too, and lack most of the functions that they call. So binding
# must stay lazy, which a hardened build would change.
%undefine _hardened_build
%global _lto_cflags %{nil}

# libdovetail.so is private to the plugins.
%global __provides_exclude_from ^%{_libdir}/dovetail/
%global __requires_exclude ^libdovetail\\.so

Name:           dovetail
Version:        %{dovetail_version}
# The release holds Slurm's version, so that a rebuild for a newer Slurm is an upgrade.
Release:        1.slurm%{slurm_version}%{?dist}
Summary:        Scheduling, priority and node selection plugins for Slurm
License:        GPL-2.0-or-later
Group:          System Environment/Base
Source0:        dovetail-%{version}.tar.gz

%if %{with cctz}
BuildRequires:  cctz-devel
%endif
%if %{with libcsv}
BuildRequires:  libcsv-devel
%endif
BuildRequires:  gcc-c++
BuildRequires:  make
BuildRequires:  pkgconfig(CLI11)
BuildRequires:  pkgconfig(RapidJSON)
BuildRequires:  pkgconfig(fmt)
BuildRequires:  pkgconfig(hwloc)
BuildRequires:  pkgconfig(libutf8proc)
BuildRequires:  pkgconfig(zlib)
BuildRequires:  slurm-devel = %{slurm_version}
BuildRequires:  slurm-slurmctld = %{slurm_version}
# Slurm loads only the plugins of its own version.
Requires:       slurm = %{slurm_version}
Requires:       python3
Requires:       tzdata
# It has a bsub too.
Conflicts:      slurm-openlava

%description
Dovetail takes the place of Slurm's backfill, multifactor and cons_tres
plugins. It plans a start for every waiting job, ranks jobs by fair share, and
places them in even blocks of cores.

Installing this package switches nothing on: the plugins lie outside Slurm's
PluginDir until slurm.conf names their folder.

%prep
%setup -q

%build
mkdir build
cd build
%global _configure ../configure
%configure --disable-unit-tests --enable-unity-build %{?more_options} \
    %{!?with_cctz:--without-cctz} %{!?with_libcsv:--without-libcsv} \
    --with-slurm=%{?slurm_prefix}%{!?slurm_prefix:/usr} \
    --with-slurm-source=%{slurm_source} %{?slurm_build:--with-slurm-build=%{slurm_build}}
grep -qx 'SLURM_VERSION = %{slurm_version}' Makefile ||
    { echo "the installed Slurm is not %{slurm_version}" >&2; exit 1; }
%make_build

%install
%make_install -C build
find %{buildroot} -name '*.la' -delete
sed -i '1s|/usr/bin/env python3|/usr/bin/python3|' %{buildroot}%{_bindir}/bsub
gzip -9n %{buildroot}%{_mandir}/man*/*

%files
%license COPYING
%doc %{_datadir}/doc/dovetail
%{_bindir}/*
%{_datadir}/bash-completion/completions/dovetail
%{_datadir}/dovetail
%{_libdir}/dovetail
%{_mandir}/man*/*
