noinst_PROGRAMS = scripts/list_operators
scripts_list_operators_LDADD = libcore.la

if HAVE_CHECK
check_PROGRAMS = tests/unit/units
TESTS = tests/unit/units
tests_unit_units_CFLAGS = $(AM_CFLAGS) $(CHECK_CFLAGS)
tests_unit_units_LDADD = $(onnxfold_LDADD) $(CHECK_LIBS)
EXTRA_tests_unit_units_DEPENDENCIES = $(libonnxfold_la_OBJECTS)
# See tests/unit/failing.h.
tests_unit_units_LDFLAGS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free
tests_unit_units_LDFLAGS += -Wl,--wrap=allocate_huge,--wrap=free_huge
tests_unit_units_LDFLAGS += -Wl,--wrap=arena_alloc,--wrap=arena_copy,--wrap=arena_defer,--wrap=vec_reserve
tests_unit_units_SOURCES = tests/unit/main.c tests/unit/support.c tests/unit/support.h
tests_unit_units_SOURCES += tests/unit/public.c tests/unit/public.h
tests_unit_units_SOURCES += tests/unit/failing.c tests/unit/failing.h
tests_unit_units_SOURCES += tests/unit/files.c tests/unit/files.h
tests_unit_units_SOURCES += tests/unit/test_base.c
tests_unit_units_SOURCES += tests/unit/test_blocks.c
tests_unit_units_SOURCES += tests/unit/test_faults.c
tests_unit_units_SOURCES += tests/unit/test_ir.c
tests_unit_units_SOURCES += tests/unit/test_reproducible.c
tests_unit_units_SOURCES += tests/unit/test_custom.c
tests_unit_units_SOURCES += tests/unit/test_steps.c
tests_unit_units_SOURCES += tests/unit/test_evaluate.c
tests_unit_units_SOURCES += tests/unit/test_dim.c
tests_unit_units_SOURCES += tests/unit/test_unique.c
tests_unit_units_SOURCES += tests/unit/test_walk.c
tests_unit_units_SOURCES += tests/unit/test_transpose.c
tests_unit_units_SOURCES += tests/unit/test_slice.c
tests_unit_units_SOURCES += tests/unit/test_input_cache.c
tests_unit_units_SOURCES += tests/unit/test_element.c
tests_unit_units_SOURCES += tests/unit/test_elementwise.c
tests_unit_units_SOURCES += tests/unit/test_product.c
tests_unit_units_SOURCES += tests/unit/test_quick.c
tests_unit_units_SOURCES += tests/unit/test_symbolic_arithmetic.c
endif

EXTRA_DIST += tests/fuzz

EXTRA_DIST += scripts/check-layers
check-local:
	$(srcdir)/scripts/check-layers
EXTRA_DIST += tests/conversions tests/released tests/wire.h
