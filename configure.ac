AC_PREREQ([2.69])
AC_INIT([Dovetail], [0.2.0], [], [dovetail])
AC_CONFIG_SRCDIR([plugins/host/slurm/slurm_headers.hpp])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects nostdinc no-define tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

# Full debug information would take a third of the compiler's time. Level 1 serves backtraces.
: "${CXXFLAGS=-O2 -g1}"
AC_PROG_CC
AC_PROG_CXX
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG
AC_LANG([C++])

DOVETAIL_CXX20
DOVETAIL_WARNINGS
DOVETAIL_SANITIZERS
DOVETAIL_UNITY_BUILD

DOVETAIL_SLURM

DOVETAIL_LIBRARIES
DOVETAIL_TEST_LIBRARIES

AC_DEFINE([DOVETAIL_VERSION], ["AC_PACKAGE_VERSION"], [Dovetail's version.])

# Autoheader's own header defines PACKAGE_NAME and the like, as Slurm's config.h does. So nothing
# includes it, and dovetail_config.h takes over only the names that its template lists.
AC_CONFIG_HEADERS([build-aux/autoconf.h dovetail_config.h])
AC_CONFIG_FILES([Makefile testsuite/testbed/build.json])
AC_OUTPUT
