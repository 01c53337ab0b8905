#include <check.h>
#include <stdlib.h>

/* clang-format off */
#define SUITES(X) \
    X(base) \
    X(ir) \
    X(faults) \
    X(threads) \
    X(reproducible) \
    X(custom) \
    X(steps) \
    X(evaluate) \
    X(dim) \
    X(element) \
    X(elementwise) \
    X(symbolic_arithmetic) \
    X(product) \
 X(quick) \
    X(slice) \
    X(blocks) \
    X(walk) \
    X(input_cache) \
    X(transpose) \
    X(unique) \
    /* end */
/* clang-format on */

#define DECLARE(name) Suite *name##_suite(void);
#define ADD(name) srunner_add_suite(runner, name##_suite());

SUITES(DECLARE)

int main(void)
{
    SRunner *runner = srunner_create(NULL);
    SUITES(ADD)
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    int run = srunner_ntests_run(runner);
    srunner_free(runner);
    return failed || !run ? EXIT_FAILURE : EXIT_SUCCESS;
}
