# DOVETAIL_CXX20: sets CXX20_FLAGS, or stops if the compiler is too old.
AC_DEFUN([DOVETAIL_CXX20], [
  AC_SUBST([CXX20_FLAGS], [-std=c++20])
  AC_MSG_CHECKING([whether $CXX supports C++20])
  dovetail_saved_flags=$CXXFLAGS
  CXXFLAGS="$CXX20_FLAGS $CXXFLAGS"
  AC_COMPILE_IFELSE(
    [AC_LANG_PROGRAM([[#include <span>
                       #include <stop_token>]],
                     [[std::span<int> none; return std::stop_token().stop_requested();]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([Dovetail needs C++20. Install g++ 11 or newer, and name it with CXX=.])])
  CXXFLAGS=$dovetail_saved_flags
])

# DOVETAIL_WARNINGS: sets WARNING_FLAGS.
AC_DEFUN([DOVETAIL_WARNINGS], [
  AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
  # Designated initialisers leave members at their defaults on purpose.
  WARNING_FLAGS="-Wall -Wextra -Wno-missing-field-initializers"
  AS_IF([test "x$enable_werror" = xyes], [WARNING_FLAGS="$WARNING_FLAGS -Werror"])
  AC_SUBST([WARNING_FLAGS])
])

# DOVETAIL_UNITY_BUILD: sets the conditional of unity.am.
AC_DEFUN([DOVETAIL_UNITY_BUILD], [
  AC_ARG_ENABLE([unity-build],
    [AS_HELP_STRING([--enable-unity-build], [compile each folder as one file, which is faster])])
  AM_CONDITIONAL([UNITY_BUILD], [test "x$enable_unity_build" = xyes])
])

# DOVETAIL_SANITIZERS: sets SANITIZER_FLAGS, and SANITIZER_RUNTIMES to the libraries that must be
# preloaded into any Slurm program that opens the plugins.
AC_DEFUN([DOVETAIL_SANITIZERS], [
  AC_ARG_ENABLE([sanitizers],
    [AS_HELP_STRING([--enable-sanitizers=LIST], [build with address,undefined or with thread])],
    [], [enable_sanitizers=no])
  AS_CASE([$enable_sanitizers],
    [no], [dovetail_runtimes=],
    [yes|address,undefined|undefined,address],
      [enable_sanitizers=address,undefined dovetail_runtimes="asan ubsan"],
    [address], [dovetail_runtimes=asan],
    [undefined], [dovetail_runtimes=ubsan],
    [thread], [dovetail_runtimes=tsan],
    [fuzzer], [enable_sanitizers=fuzzer-no-link,address,undefined dovetail_runtimes=],
    [AC_MSG_ERROR([--enable-sanitizers takes address,undefined or thread, not $enable_sanitizers])])
  SANITIZER_FLAGS= SANITIZER_RUNTIMES=
  AS_IF([test "$enable_sanitizers" != no], [
    SANITIZER_FLAGS="-fsanitize=$enable_sanitizers -fno-sanitize-recover=all -fno-omit-frame-pointer"
    for dovetail_runtime in $dovetail_runtimes; do
      SANITIZER_RUNTIMES="$SANITIZER_RUNTIMES $($CXX -print-file-name=lib$dovetail_runtime.so)"
    done])
  AC_SUBST([SANITIZER_FLAGS])
  AC_SUBST([SANITIZER_RUNTIMES])
])
