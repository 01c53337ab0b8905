#include "src/target/quirks.h"

#define ONNX_RUNTIME "ONNX Runtime 1.32"
#define OPENCV_4 "OpenCV 4.14"
#define OPENVINO "OpenVINO 2026.5"
#define TRACT "tract 0.23"

const QuirkInfo quirk_infos[QUIRK_COUNT] = {
    [QUIRK_STORED_ZERO_DIVISOR] =
        {"stored-zero-divisor", ONNX_RUNTIME,
         "It refuses to load an integer division by a stored zero, even in a branch that never runs."},
    [QUIRK_CHECKS_DEAD_BRANCHES] =
        {"checks-dead-branches", ONNX_RUNTIME,
         "It refuses to load an invalid node whose arguments or shapes it can see, even in a branch that never runs."},
    [QUIRK_SHARED_STATISTICS] =
        {"shared-statistics", ONNX_RUNTIME,
         "It updates the running mean and variance of a BatchNormalization in place, so nothing may share them."},
    [QUIRK_CONCAT_SKIPS_EMPTY] =
        {"concat-skips-empty", ONNX_RUNTIME,
         "It passes over an empty input of a Concat, whatever its shape, so models that break that rule run."},
    [QUIRK_MISSING_KERNELS] = {"missing-kernels", ONNX_RUNTIME,
                               "It has no kernel for many types that an operator allows, such as an integer Gemm."},
    [QUIRK_QUANTIZED_PATTERNS] = {"quantized-patterns", ONNX_RUNTIME,
                                  "It picks its quantized kernels by a node that reads a DequantizeLinear, and only in "
                                  "the forms that it expects."},
    [QUIRK_INSTANCE_NORM_EMPTY_IMAGE] = {"instance-norm-empty-image", ONNX_RUNTIME,
                                         "Its InstanceNormalization crashes on an image without pixels."},
    [QUIRK_INSTANCE_NORM_EPSILON] = {"instance-norm-epsilon", ONNX_RUNTIME,
                                     "Its InstanceNormalization loses the bias on a flat channel if epsilon is small."},
    [QUIRK_GROUP_NORM_VARIANCE] = {"group-norm-variance", ONNX_RUNTIME,
                                   "Its GroupNormalization takes the square of the mean from the mean of the squares, "
                                   "which loses the variance if the mean is large."},
    [QUIRK_SATURATING_PRODUCTS] = {"saturating-products", ONNX_RUNTIME,
                                   "On an x86 CPU without VNNI, its products of uint8 and int8 saturate, so an exact "
                                   "lowering gives other results."},
    [QUIRK_SCALAR_EXPONENT] = {"scalar-exponent", ONNX_RUNTIME,
                               "Its Pow multiplies where the exponent is a scalar 2 or 3, which rounds differently."},
    [QUIRK_EMPTY_ZERO_DIVISOR] = {"empty-zero-divisor", ONNX_RUNTIME,
                                  "It refuses a zero among integer divisors even where the result is empty."},
    [QUIRK_POOL_OF_PADDING] = {"pool-of-padding", ONNX_RUNTIME,
                               "It refuses a pool that has a window of nothing but padding, or an empty axis."},
    [QUIRK_RANGE_GATHER_FUSION] =
        {"range-gather-fusion", ONNX_RUNTIME,
         "It turns a Gather by a Range into a Slice, which counts a negative bound from the end."},
    [QUIRK_DIV_MUL_FUSION] = {"div-mul-fusion", ONNX_RUNTIME, "It turns (1 / x) * y into y / x, for integers too."},
    [QUIRK_RESHAPE_FUSION] =
        {"reshape-fusion", ONNX_RUNTIME,
         "It turns the one computed length of a Reshape's target into -1, which fails if another length is 0."},
    [QUIRK_CEIL_MODE_INFERENCE] =
        {"ceil-mode-inference", ONNX_RUNTIME,
         "Its shape inference counts a pool's ceil_mode window that starts past the image, and its kernel does not."},
    [QUIRK_BACKWARD_SLICE_END] = {"backward-slice-end", ONNX_RUNTIME,
                                  "Its kernel runs a backward Slice that ends at the largest integer to the front, and "
                                  "its shape inference finds that Slice empty."},
    [QUIRK_OPEN_BATCH_NEEDS_STATE] = {"open-batch-needs-state", TRACT,
                                      "It aborts on a recurrent layer that has an open batch and no initial state."},
    [QUIRK_GRU_NEEDS_STATE] = {"gru-needs-state", OPENCV_4, "It refuses a GRU that has no initial state."},
    [QUIRK_STORED_EMPTY_LOOP_STATE] =
        {"stored-empty-loop-state", OPENVINO,
         "It loses the rank of a stored empty tensor that a Loop carries, and then refuses the Loop."},
};
