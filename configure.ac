AC_INIT([onnxfold], [0.2.0])
AC_CONFIG_SRCDIR([src/base/env.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_SYS_LARGEFILE
LT_INIT([pic-only])
PKG_PROG_PKG_CONFIG

elf=yes
AS_CASE([$host_os], [darwin*], [elf=no], [mingw*], [elf=no windows=yes])
AM_CONDITIONAL([WINDOWS], [test "$windows" = yes])
AS_IF([test "$windows" = yes], [
    dnl The stack that other systems give.
    LDFLAGS="$LDFLAGS -Wl,--stack,8388608"
    dnl GCC spills AVX registers as if the stack were aligned to 32 bytes, which on Windows it is not.
    AS_IF([test "$host_cpu" = x86_64 && ! $CC --version | grep -q clang],
          [AC_SUBST([SYSTEM_CFLAGS], [-Wa,-muse-unaligned-vector-move])])])
dnl Threads in a browser need headers that a static host may not send. Where none can be started, the caller's does all.
AS_CASE([$host_os], [emscripten*], [elf=no], [AC_SUBST([THREAD_FLAGS], [-pthread])])
AS_IF([test "$elf" = yes], [AC_SUBST([localize_archive], [$enable_static])], [localize_archive=no])
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AS_IF([test -z "$OBJCOPY" && test "$localize_archive" = yes], [AC_MSG_ERROR([objcopy is missing (Debian and Ubuntu: binutils)])])

dnl NEED(PREFIX, MODULE, DEBIAN PACKAGE)
AC_DEFUN([NEED], [PKG_CHECK_MODULES([$1], [$2], [], [AC_MSG_ERROR([$2 is missing (Debian and Ubuntu: $3)])])])
NEED([PROTOBUF_C], [libprotobuf-c], [libprotobuf-c-dev])
NEED([XXHASH], [libxxhash], [libxxhash-dev])
NEED([JANSSON], [jansson], [libjansson-dev])
NEED([MINIZIP], [minizip], [libminizip-dev])
AC_CHECK_PROGS([PROTOC_C], [protoc-c])
AS_IF([test -z "$PROTOC_C"], [AC_MSG_ERROR([protoc-c is missing (Debian and Ubuntu: protobuf-c-compiler)])])

PKG_CHECK_MODULES([SLEEF], [sleef], [AC_DEFINE([HAVE_SLEEF], [1], [Results are the same on every machine.])],
                  [AC_MSG_NOTICE([without SLEEF, the last bits of exp, sin and their like vary by machine])])
PKG_CHECK_MODULES([PCRE2], [libpcre2-8], [AC_DEFINE([HAVE_PCRE2], [1], [RegexFullMatch can be folded.])],
                  [AC_MSG_NOTICE([without PCRE2, RegexFullMatch is not folded])])
PKG_CHECK_MODULES([CHECK], [check], [have_check=yes], [have_check=no])
dnl The suites need the linker's --wrap, which Apple's lacks.
AS_CASE([$host_os], [darwin*], [have_check=no])
AM_CONDITIONAL([HAVE_CHECK], [test "$have_check" = yes])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make compiler warnings errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
