# DOVETAIL_MODULE(PREFIX, MODULE, DEBIAN-PACKAGE): sets PREFIX_CFLAGS and PREFIX_LIBS, or stops.
AC_DEFUN([DOVETAIL_MODULE], [
  PKG_CHECK_MODULES([$1], [$2], [],
    [AC_MSG_ERROR([pkg-config cannot find $2. On Debian, install $3.])])
])

# DOVETAIL_LIBRARIES: what the command needs. The plugins link none of these.
AC_DEFUN([DOVETAIL_LIBRARIES], [
  DOVETAIL_MODULE([MUNGE], [munge], [libmunge-dev])
  DOVETAIL_MODULE([HWLOC], [hwloc >= 2], [libhwloc-dev])
  DOVETAIL_MODULE([CLI11], [CLI11], [libcli11-dev])
  DOVETAIL_MODULE([FMT], [fmt], [libfmt-dev])
  DOVETAIL_MODULE([JSON], [nlohmann_json], [nlohmann-json3-dev])
  DOVETAIL_MODULE([ZLIB], [zlib], [zlib1g-dev])
])

# DOVETAIL_TEST_LIBRARIES: what `make check` needs.
AC_DEFUN([DOVETAIL_TEST_LIBRARIES], [
  AC_ARG_ENABLE([unit-tests],
    [AS_HELP_STRING([--disable-unit-tests], [do without Check, RapidCheck and make check])])
  AS_IF([test "x$enable_unit_tests" != xno], [
    DOVETAIL_MODULE([CHECK], [check >= 0.13], [check])
    # RapidCheck has no pkg-config file, and its main header takes seconds to compile.
    AC_CHECK_HEADER([rapidcheck/Seq.h], [AC_SUBST([RAPIDCHECK_LIBS], [-lrapidcheck])],
      [AC_MSG_ERROR([cannot find RapidCheck. On Debian, install librapidcheck-dev.])],
      [#include <memory>
       #include <ostream>])])
])
