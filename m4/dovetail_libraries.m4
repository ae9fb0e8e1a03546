# DOVETAIL_MODULE(PREFIX, MODULE, DEBIAN-PACKAGE): sets PREFIX_CFLAGS and PREFIX_LIBS, or stops.
AC_DEFUN([DOVETAIL_MODULE], [
  PKG_CHECK_MODULES([$1], [$2], [],
    [AC_MSG_ERROR([pkg-config cannot find $2. On Debian, install $3.])])
])

# DOVETAIL_LIBRARY(PREFIX, NAME, HEADER, DEBIAN-PACKAGE): sets PREFIX_LIBS for a library that has no
# pkg-config file, or stops.
AC_DEFUN([DOVETAIL_LIBRARY], [
  AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#include <$3>]])], [AC_SUBST([$1_LIBS], [-l$2])],
    [AC_MSG_ERROR([cannot find $3. On Debian, install $4.])])
])

# DOVETAIL_OPTIONAL_LIBRARY(OPTION, WHAT-IS-LOST, PREFIX, NAME, HEADER, DEBIAN-PACKAGE): the same,
# unless --without-OPTION is given. Then PREFIX_CFLAGS defines DOVETAIL_WITHOUT_PREFIX.
AC_DEFUN([DOVETAIL_OPTIONAL_LIBRARY], [
  AC_ARG_WITH([$1], [AS_HELP_STRING([--without-$1], [do without $2])])
  AS_IF([test "x$with_$1" = xno], [AC_SUBST([$3_CFLAGS], [-DDOVETAIL_WITHOUT_$3])],
    [DOVETAIL_LIBRARY([$3], [$4], [$5], [$6. To do without $2, pass --without-$1])])
])

# DOVETAIL_LIBRARIES: what the command needs. The plugins link none of these.
AC_DEFUN([DOVETAIL_LIBRARIES], [
  DOVETAIL_OPTIONAL_LIBRARY([cctz], [logs that hold dates],
    [CCTZ], [cctz], [cctz/time_zone.h], [libcctz-dev])
  DOVETAIL_OPTIONAL_LIBRARY([libcsv], [logs in CSV and the tables of sacctmgr],
    [CSV], [csv], [csv.h], [libcsv-dev])
  DOVETAIL_MODULE([RAPIDJSON], [RapidJSON], [rapidjson-dev])
  DOVETAIL_MODULE([UTF8PROC], [libutf8proc], [libutf8proc-dev])
  DOVETAIL_MODULE([HWLOC], [hwloc >= 2], [libhwloc-dev])
  DOVETAIL_MODULE([CLI11], [CLI11], [libcli11-dev])
  DOVETAIL_MODULE([FMT], [fmt], [libfmt-dev])
  DOVETAIL_MODULE([ZLIB], [zlib], [zlib1g-dev])
])

# DOVETAIL_TEST_LIBRARIES: what `make check` needs.
AC_DEFUN([DOVETAIL_TEST_LIBRARIES], [
  AC_ARG_ENABLE([unit-tests],
    [AS_HELP_STRING([--disable-unit-tests], [do without Check, RapidCheck and make check])],
    [], [enable_unit_tests=$enable_plugins])
  AS_IF([test "x$enable_unit_tests" != xno], [
    DOVETAIL_MODULE([CHECK], [check >= 0.13], [check])
    DOVETAIL_LIBRARY([RAPIDCHECK], [rapidcheck], [rapidcheck/Seq.h], [librapidcheck-dev])])
])
