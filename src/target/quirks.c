#include "src/target/quirks.h"

const QuirkInfo quirk_infos[QUIRK_COUNT] = {
    [QUIRK_STORED_ZERO_DIVISOR] =
        {"stored-zero-divisor", ONNXRUNTIME,
         "It refuses to load an integer division by a stored zero, even in a branch that never runs."},
    [QUIRK_CHECKS_DEAD_BRANCHES] =
        {"checks-dead-branches", ONNXRUNTIME,
         "It refuses to load an invalid node whose arguments or shapes it can see, even in a branch that never runs."},
    [QUIRK_SHARED_STATISTICS] =
        {"shared-statistics", ONNXRUNTIME,
         "It updates the running mean and variance of a BatchNormalization in place, so nothing may share them."},
    [QUIRK_CONCAT_SKIPS_EMPTY] =
        {"concat-skips-empty", ONNXRUNTIME,
         "It passes over an empty input of a Concat, whatever its shape, so models that break that rule run."},
    [QUIRK_MISSING_KERNELS] = {"missing-kernels", ONNXRUNTIME,
                               "It has no kernel for many types that an operator allows, such as an integer Gemm."},
    [QUIRK_QUANTIZED_PATTERNS] = {"quantized-patterns", ONNXRUNTIME,
                                  "It picks its quantized kernels by a node that reads a DequantizeLinear, and only in "
                                  "the forms that it expects."},
    [QUIRK_INSTANCE_NORM_EMPTY_IMAGE] = {"instance-norm-empty-image", ONNXRUNTIME,
                                         "Its InstanceNormalization crashes on an image without pixels."},
    [QUIRK_INSTANCE_NORM_EPSILON] = {"instance-norm-epsilon", ONNXRUNTIME,
                                     "Its InstanceNormalization loses the bias on a flat channel if epsilon is small."},
    [QUIRK_GROUP_NORM_VARIANCE] = {"group-norm-variance", ONNXRUNTIME,
                                   "Its GroupNormalization takes the square of the mean from the mean of the squares, "
                                   "which loses the variance if the mean is large."},
    [QUIRK_SATURATING_PRODUCTS] = {"saturating-products", ONNXRUNTIME,
                                   "On an x86 CPU without VNNI, its products of uint8 and int8 saturate, so an exact "
                                   "lowering gives other results."},
    [QUIRK_SCALAR_EXPONENT] = {"scalar-exponent", ONNXRUNTIME,
                               "Its Pow multiplies where the exponent is a scalar 2 or 3, which rounds differently."},
    [QUIRK_EMPTY_ZERO_DIVISOR] = {"empty-zero-divisor", ONNXRUNTIME,
                                  "It refuses a zero among integer divisors even where the result is empty."},
    [QUIRK_POOL_OF_PADDING] = {"pool-of-padding", ONNXRUNTIME,
                               "It refuses a pool that has a window of nothing but padding, or an empty axis."},
    [QUIRK_RANGE_GATHER_FUSION] =
        {"range-gather-fusion", ONNXRUNTIME,
         "It turns a Gather by a Range into a Slice, which counts a negative bound from the end."},
    [QUIRK_DIV_MUL_FUSION] = {"div-mul-fusion", ONNXRUNTIME, "It turns (1 / x) * y into y / x, for integers too."},
    [QUIRK_RESHAPE_FUSION] =
        {"reshape-fusion", ONNXRUNTIME,
         "It turns the one computed length of a Reshape's target into -1, which fails if another length is 0."},
    [QUIRK_CAST_TRANSPOSE_FUSION] = {"cast-transpose-fusion", ONNXRUNTIME,
                                     "It crashes on a Transpose of batch axes, a Cast and a MatMul of unequal ranks. "
                                     "For float16 it adds that Cast itself."},
    [QUIRK_TRANSPOSED_PAD] = {"transposed-pad", ONNXRUNTIME,
                              "It moves a Transpose through a Pad as if the Pad had no list of axes."},
    [QUIRK_CEIL_MODE_INFERENCE] =
        {"ceil-mode-inference", ONNXRUNTIME,
         "Its shape inference counts a pool's ceil_mode window that starts past the image, and its kernel does not."},
    [QUIRK_BACKWARD_SLICE_END] = {"backward-slice-end", ONNXRUNTIME,
                                  "Its kernel runs a backward Slice that ends at the largest integer to the front, and "
                                  "its shape inference finds that Slice empty."},
    [QUIRK_OPEN_BATCH_NEEDS_STATE] = {"open-batch-needs-state", TRACT,
                                      "It aborts on a recurrent layer that has an open batch and no initial state."},
    [QUIRK_GRU_NEEDS_STATE] = {"gru-needs-state", OPENCV4, "It refuses a GRU that has no initial state."},
    [QUIRK_STORED_EMPTY_LOOP_STATE] =
        {"stored-empty-loop-state", OPENVINO,
         "It loses the rank of a stored empty tensor that a Loop carries, and then refuses the Loop."},
    [QUIRK_UNCHECKED_FUSIONS] = {"unchecked-fusions", OPENCV4 | OPENCV5,
                                 "It fuses whatever has the operators of a Gelu, a HardSwish or the like, whichever "
                                 "values they read, and then crashes or is wrong."},
    [QUIRK_SHARED_CONSTANT] =
        {"shared-constant", OPENCV4,
         "It refuses a Concat, a GatherElements or a MatMul from the left whose constant has another reader."},
    [QUIRK_REGISTERED_KERNELS] =
        {"registered-kernels", ONNXRUNTIME,
         "It runs an operator only in the versions and types that it has registered a kernel for.", QUIRK_OF_NAMED},
    [QUIRK_COMPUTES_IN_FLOAT] =
        {"computes-in-float", OPENCV4,
         "It holds every computed tensor as float, so a Cast changes nothing and an integer Div keeps its fraction.",
         QUIRK_OF_NAMED},
    [QUIRK_STORED_BOOL] = {"stored-bool", OPENCV4, "It refuses a stored tensor of bool.", QUIRK_OF_NAMED},
    [QUIRK_VECTORS_ARE_COLUMNS] =
        {"vectors-are-columns", OPENCV4,
         "It gives a computed vector a second axis, and so broadcasts it along the wrong one.", QUIRK_OF_NAMED},
    [QUIRK_UNSQUEEZE_ONE_AXIS] = {"unsqueeze-one-axis", OPENCV4, "It refuses an Unsqueeze of several axes.",
                                  QUIRK_OF_NAMED},
    [QUIRK_OLD_SOFTMAX_AXIS] =
        {"old-softmax-axis", OPENCV4,
         "Its Softmax covers one axis even before opset 13, where it should cover the later axes too.", QUIRK_OF_NAMED},
    [QUIRK_FORWARD_SLICES] = {"forward-slices", OPENCV4, "It refuses most Slices that have a negative step.",
                              QUIRK_OF_NAMED},
    [QUIRK_SHAPES_AT_LOAD] =
        {"shapes-at-load", OPENCV4,
         "It works out shapes, bounds and axes while it loads, when open dimensions have no size yet.", QUIRK_OF_NAMED},
    [QUIRK_PARTIAL_OPERATORS] =
        {"partial-operators", OPENCV4,
         "It refuses a cubic Resize, a Pad that crops or repeats anything but pixels, a Split into parts that do not "
         "come out even, and a BatchNormalization with computed statistics.",
         QUIRK_OF_NAMED},
    [QUIRK_IGNORED_ALPHA] = {"ignored-alpha", OPENCV4 | TRACT,
                             "It ignores the alpha of Swish, and tract that of Celu too.", QUIRK_OF_NAMED},
    [QUIRK_RESIZE_NEEDS_MODE] = {"resize-needs-mode", OPENCV4 | OPENCV5,
                                 "It refuses a Resize that leaves its mode to the default.", QUIRK_OF_NAMED},
    [QUIRK_UNREAD_INPUTS] = {"unread-inputs", OPENCV4, "It fails when it is given an input that no node reads.",
                             QUIRK_OF_NAMED},
    [QUIRK_NO_EXTERNAL_DATA] = {"no-external-data", OPENCV4,
                                "It reads no data file, so a model that fits in 2 GiB is written as one file.",
                                QUIRK_OF_NAMED},
    [QUIRK_SYMBOLIC_FACTOR] = {"symbolic-factor", TRACT, "It cannot multiply or divide a tensor by an open dimension.",
                               QUIRK_OF_NAMED},
    [QUIRK_UNNAMED_DIMENSIONS] = {"unnamed-dimensions", TRACT,
                                  "It refuses an input with an open dimension that has no name.", QUIRK_OF_NAMED},
    [QUIRK_COMPUTED_CELL_STATE] = {"computed-cell-state", TRACT,
                                   "Its LSTM fails on an initial cell state that is not stored, unless the batch is 1.",
                                   QUIRK_OF_NAMED},
};
