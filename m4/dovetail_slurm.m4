m4_define([DOVETAIL_KNOWN_RELEASES], [22.05 23.02 23.11 24.05 24.11 25.05 25.11 26.05 26.11])

# DOVETAIL_SLURM: finds all that the build needs of Slurm. Sets the conditional PLUGINS.
AC_DEFUN([DOVETAIL_SLURM], [
  AC_ARG_ENABLE([plugins],
    [AS_HELP_STRING([--disable-plugins], [build only the commands, which need no source of Slurm])])
  AC_ARG_WITH([slurm],
    [AS_HELP_STRING([--with-slurm=PREFIX],
                    [where Slurm is installed @<:@that of the slurmctld or sinfo in PATH@:>@])])
  AS_IF([test "x$enable_plugins" = xno],
    [DOVETAIL_SLURM_PUBLIC],
    [DOVETAIL_SLURM_INSTALLED
     DOVETAIL_SLURM_SOURCE
     DOVETAIL_SLURM_MATCH])
  DOVETAIL_SLURM_KNOWN
  AM_CONDITIONAL([PLUGINS], [test "x$enable_plugins" != xno])
])

# DOVETAIL_SLURM_PUBLIC: as DOVETAIL_SLURM_INSTALLED, on a host that may have only libslurm and its
# headers.
AC_DEFUN([DOVETAIL_SLURM_PUBLIC], [
  AC_PATH_PROG([SINFO], [sinfo], [/usr/bin/sinfo])
  SLURM_PREFIX=$(cd -P "${with_slurm:-$(dirname "$(readlink -m "$SINFO")")/..}" && pwd)
  _DOVETAIL_SLURM_PLUGIN_DIR
  AS_IF([test -z "$SLURM_PLUGIN_DIR"], [
    set -- "$SLURM_PREFIX"/lib*/libslurm.so "$SLURM_PREFIX"/lib/*/libslurm.so
    for dovetail_file; do
      AS_IF([test -f "$dovetail_file"], [SLURM_PLUGIN_DIR=$(dirname "$dovetail_file")/slurm; break])
    done])
  _DOVETAIL_LIBSLURM
  AC_MSG_CHECKING([for the version of libslurm])
  dovetail_number=$(sed -n ['s/^#define SLURM_VERSION_NUMBER  *\(0x[0-9a-fA-F]*\).*/\1/p'] \
    "$SLURM_PREFIX/include/slurm/slurm_version.h")
  AS_IF([test -z "$dovetail_number"],
    [AC_MSG_ERROR([$SLURM_PREFIX/include/slurm has no version. Pass --with-slurm=PREFIX.])])
  SLURM_VERSION=$(printf %d.%02d.%d $(($dovetail_number / 65536)) \
    $(($dovetail_number / 256 % 256)) $(($dovetail_number % 256)))
  AC_MSG_RESULT([$SLURM_VERSION])
])

# DOVETAIL_SLURM_INSTALLED: finds the Slurm that will load the plugins. Sets SLURM_PREFIX,
# SLURM_VERSION and SLURM_PLUGIN_DIR, and LIBSLURM_CFLAGS and LIBSLURM_LIBS for its public library.
AC_DEFUN([DOVETAIL_SLURM_INSTALLED], [
  AS_IF([test -n "$with_slurm"],
    [dovetail_path=$with_slurm/sbin],
    [dovetail_path=$PATH:/usr/local/sbin:/usr/sbin])
  AC_PATH_PROG([SLURMCTLD], [slurmctld], [], [$dovetail_path])
  AS_IF([test -z "$SLURMCTLD"],
    [AC_MSG_ERROR([cannot find slurmctld. Install it, or pass --with-slurm=PREFIX.
For the dovetail command alone, pass --disable-plugins.])])
  SLURM_PREFIX=$(cd -P "$(dirname "$SLURMCTLD")" && cd .. && pwd)

  AC_MSG_CHECKING([for the version of the installed Slurm])
  SLURM_VERSION=$("$SLURMCTLD" -V | sed -n ['s/^[^ ]* \([0-9]*\.[0-9]*\.[0-9]*\).*/\1/p'])
  AC_MSG_RESULT([${SLURM_VERSION:-unknown}])
  AS_IF([test -z "$SLURM_VERSION"],
    [AC_MSG_ERROR([$SLURMCTLD -V prints no version. Pass --with-slurm=PREFIX for one that runs.])])

  _DOVETAIL_SLURM_PLUGIN_DIR
  AS_IF([test -z "$SLURM_PLUGIN_DIR"],
    [AC_MSG_ERROR([cannot find select_cons_tres.so. Pass its folder as --with-slurm-plugin-dir=DIR.])])
  _DOVETAIL_LIBSLURM
])

AC_DEFUN([_DOVETAIL_SLURM_PLUGIN_DIR], [
  AC_ARG_WITH([slurm-plugin-dir],
    [AS_HELP_STRING([--with-slurm-plugin-dir=DIR],
                    [the folder of Slurm's own plugins @<:@searched for in its PREFIX@:>@])])
  AC_MSG_CHECKING([for Slurm's own plugins])
  AS_IF([test -n "$with_slurm_plugin_dir"],
    [set -- "$with_slurm_plugin_dir"],
    [set -- "$SLURM_PREFIX"/lib*/slurm "$SLURM_PREFIX"/lib/*/slurm-wlm "$SLURM_PREFIX"/lib/*/slurm])
  SLURM_PLUGIN_DIR=
  for dovetail_dir; do
    AS_IF([test -f "$dovetail_dir/select_cons_tres.so"], [SLURM_PLUGIN_DIR=$dovetail_dir; break])
  done
  AC_MSG_RESULT([${SLURM_PLUGIN_DIR:-no}])
])

AC_DEFUN([_DOVETAIL_LIBSLURM], [
  AS_IF([test "$SLURM_PREFIX" = /usr],
    [LIBSLURM_CFLAGS= LIBSLURM_LIBS=-lslurm],
    [dovetail_dir=$(dirname "$SLURM_PLUGIN_DIR")
     LIBSLURM_CFLAGS="-isystem $SLURM_PREFIX/include"
     LIBSLURM_LIBS="-L$dovetail_dir -R$dovetail_dir -lslurm"])
  AS_IF([test ! -f "$SLURM_PREFIX/include/slurm/slurm.h"],
    [AC_MSG_ERROR([$SLURM_PREFIX/include has no slurm/slurm.h. On Debian, install libslurm-dev.])])
  AC_DEFINE_UNQUOTED([DOVETAIL_STOCK_PLUGIN_DIR], ["$SLURM_PLUGIN_DIR"], [Slurm's own plugins.])
  AC_SUBST([SLURM_PREFIX])
  AC_SUBST([SLURM_VERSION])
  AC_SUBST([SLURM_PLUGIN_DIR])
  AC_SUBST([LIBSLURM_CFLAGS])
  AC_SUBST([LIBSLURM_LIBS])
])

# DOVETAIL_SLURM_SOURCE: finds Slurm's internal headers, which no package installs.
# Sets SLURM_SOURCE, SLURM_BUILD and SLURM_INTERNAL_CPPFLAGS.
AC_DEFUN([DOVETAIL_SLURM_SOURCE], [
  AC_ARG_WITH([slurm-source],
    [AS_HELP_STRING([--with-slurm-source=DIR], [the source of the installed Slurm (required)])])
  AC_ARG_WITH([slurm-build],
    [AS_HELP_STRING([--with-slurm-build=DIR],
                    [where that source was configured @<:@in the source itself@:>@])])
  AS_IF([test -z "$with_slurm_source"],
    [AC_MSG_ERROR([the plugins need Slurm's internal headers.
Pass --with-slurm-source=DIR with the source of Slurm $SLURM_VERSION,
or on Debian run contrib/build, which fetches it.
For the dovetail command alone, pass --disable-plugins.])])
  AS_IF([test ! -f "$with_slurm_source/src/slurmctld/slurmctld.h"],
    [AC_MSG_ERROR([$with_slurm_source has no src/slurmctld/slurmctld.h.
Point --with-slurm-source at the top of the source of Slurm $SLURM_VERSION.])])
  : "${with_slurm_build:=$with_slurm_source}"
  AS_IF([test ! -f "$with_slurm_build/config.h" || test ! -f "$with_slurm_build/slurm/slurm_version.h"],
    [AC_MSG_ERROR([Slurm was not configured in $with_slurm_build.
Run its ./configure there with the options of the installed Slurm,
or pass the folder in which it was built as --with-slurm-build=DIR.])])
  AC_SUBST([SLURM_SOURCE], [$(cd "$with_slurm_source" && pwd)])
  AC_SUBST([SLURM_BUILD], [$(cd "$with_slurm_build" && pwd)])
  AC_SUBST([SLURM_INTERNAL_CPPFLAGS], ["-isystem $SLURM_BUILD -isystem $SLURM_SOURCE"])
])

# DOVETAIL_SLURM_MATCH: stops unless source, build and installation are one version.
# Slurm refuses a plugin of another micro version, and structures change between releases.
AC_DEFUN([DOVETAIL_SLURM_MATCH], [
  AC_MSG_CHECKING([for the version of Slurm's source])
  dovetail_source=$(awk ['$][1 ~ /^(Major|Minor|Micro):$/ { printf "%s%s", dot, $][2; dot = "." }'] \
    "$SLURM_SOURCE/META")
  dovetail_built=$(sed -n ['s/^#define SLURM_VERSION_STRING "\([0-9.]*\).*/\1/p'] "$SLURM_BUILD/config.h")
  AC_MSG_RESULT([$dovetail_source])
  AS_IF([test "$dovetail_source" != "$SLURM_VERSION"],
    [AC_MSG_ERROR([$SLURM_SOURCE holds Slurm $dovetail_source, but $SLURMCTLD is $SLURM_VERSION.
Pass --with-slurm-source=DIR with the source of $SLURM_VERSION,
or --with-slurm=PREFIX with an installation of $dovetail_source.])])
  AS_IF([test "$dovetail_built" != "$SLURM_VERSION"],
    [AC_MSG_ERROR([$SLURM_BUILD was configured for Slurm $dovetail_built, not $SLURM_VERSION.
Pass --with-slurm-build=DIR with the folder in which $SLURM_SOURCE was configured.])])
])

# DOVETAIL_SLURM_KNOWN: stops on a release on which the tests have not run. Sets SLURM_RELEASE.
AC_DEFUN([DOVETAIL_SLURM_KNOWN], [
  AC_ARG_ENABLE([untested-slurm],
    [AS_HELP_STRING([--enable-untested-slurm], [try a release other than ]DOVETAIL_KNOWN_RELEASES)])
  dovetail_release=${SLURM_VERSION%.*}
  AS_CASE([" DOVETAIL_KNOWN_RELEASES "], [*" $dovetail_release "*], [],
    [AS_IF([test "x$enable_untested_slurm" = xyes],
      [AC_MSG_WARN([Dovetail is untested with Slurm $dovetail_release. Run contrib/test before you use it.])],
      [AC_MSG_ERROR([What is in $SLURM_PREFIX is Slurm $SLURM_VERSION.
Dovetail does not know Slurm $dovetail_release. Use one of: DOVETAIL_KNOWN_RELEASES.
To try it anyway, pass --enable-untested-slurm. If it then compiles, run
contrib/test before a real controller loads it.])])])
  AC_SUBST([SLURM_RELEASE], [$(echo "$dovetail_release" | tr -d .)])
  AC_DEFINE_UNQUOTED([DOVETAIL_SLURM_VERSION], ["$SLURM_VERSION"], [Slurm's version.])
  AC_DEFINE_UNQUOTED([DOVETAIL_SLURM_RELEASE], [$SLURM_RELEASE], [Slurm's release.])
])
