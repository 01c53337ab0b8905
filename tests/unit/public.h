/* What the tests of the public interface share: a context, and small models made in memory. */
#ifndef ONNXFOLD_TESTS_PUBLIC_H
#define ONNXFOLD_TESTS_PUBLIC_H

#include "onnxfold.h"
#include "tests/unit/support.h"

/* Freed with the test's arena, like the next two. */
onnxfold_context *new_context(void);
onnxfold_call *new_call(onnxfold_context *context, const char *domain, const char *op_type, int64_t opset);

/* Loads a model with the input x, a float[batch,3]; the constant w, which is {1, 2, 3}; and the output y. Each line is
 * a node, as "Add x w -> y". An operator with a leading dot is of the domain com.example, in version 2. */
onnxfold_model *new_model(onnxfold_context *context, const char *lines);
String new_model_bytes(const char *lines);

/* How many nodes of the operator it has now. */
int64_t nodes_of(onnxfold_model *model, const char *op_type);
/* As "float[batch,3]", with ? for what is not known, and " = 1 2 3" if its elements are known numbers. */
const char *value_text(const onnxfold_value *value);

#define assert_status(context, call, expected) \
    ck_assert_msg((call) == (expected), "%s gave: %s", #call, onnxfold_error(context))
#define assert_error_has(context, text) \
    ck_assert_msg(strstr(onnxfold_error(context), text), "the error is: %s", onnxfold_error(context))

#endif
