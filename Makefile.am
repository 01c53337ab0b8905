ACLOCAL_AMFLAGS = -I build-aux/m4

AM_CPPFLAGS = -D_XOPEN_SOURCE=700 -I$(top_srcdir)/src/include \
              $(PROTOBUF_C_CFLAGS) $(XXHASH_CFLAGS) $(SLEEF_CFLAGS) $(PCRE2_CFLAGS) $(JANSSON_CFLAGS) $(MINIZIP_CFLAGS)
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla -Wno-missing-field-initializers
# A fused multiply-add rounds once where two operations round twice, so results would vary by CPU.
AM_CFLAGS = -std=c11 $(THREAD_FLAGS) -ffp-contract=off -fno-math-errno -fvisibility=hidden $(SYSTEM_CFLAGS) $(WARNINGS) $(WERROR)

# Everything but the public functions, so that the unit tests can link it too.
noinst_LTLIBRARIES = libcore.la
libcore_la_SOURCES =
libcore_la_LIBADD = $(PROTOBUF_C_LIBS) $(SLEEF_LIBS) $(PCRE2_LIBS) $(JANSSON_LIBS) $(MINIZIP_LIBS) -lm

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =

include src/Makefile.am.inc
include proto/Makefile.am.inc
include src/page/Makefile.am.inc
include host_kernels/Makefile.am.inc
include passes/Makefile.am.inc
include tests/Makefile.am.inc
include packaging/Makefile.am.inc
