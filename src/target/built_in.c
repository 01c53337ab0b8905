#include "src/target/built_in.h"

#include "src/target/measured/runtime.h"

/* They have the quirks of ONNX Runtime too, since that is where people compare results. */
static void set_quirks(Target *target, Runtime runtime)
{
    for (Quirk quirk = 0; quirk < QUIRK_COUNT; quirk++) {
        const QuirkInfo *info = &quirk_infos[quirk];
        bool present = info->runtimes & (info->scope == QUIRK_OF_ALL ? runtime | ONNXRUNTIME : runtime);
        target->quirks[quirk] = present ? QUIRK_PRESENT : QUIRK_ABSENT;
    }
}

static void set_measured(Target *target, Runtime runtime, const MeasuredRuntime *measured)
{
    set_quirks(target, runtime);
    target->max_opset = measured->max_opset;
    target->max_rank = measured->max_rank;
    for (const MissingKernels *missing = measured->lacks; missing->kind; missing++) {
        target->lacks[missing->kind] = missing->types;
        target->tolerates[missing->kind] = missing->certainty != UNKNOWN;
    }
}

static void fill_onnxruntime(Target *target)
{
    set_quirks(target, ONNXRUNTIME);
    target->max_opset = LATEST_OPSET_IN_RUNTIMES;
}

static void fill_openvino(Target *target)
{
    set_measured(target, OPENVINO, &measured_openvino);
    /* It has no such operators, but it rewrites the usual ways in which a list is built and read. */
    static const OpKind on_sequences[] = {OP_SEQUENCE_EMPTY,      OP_SEQUENCE_CONSTRUCT, OP_SEQUENCE_INSERT,
                                          OP_SEQUENCE_ERASE,      OP_SEQUENCE_LENGTH,    OP_SPLIT_TO_SEQUENCE,
                                          OP_CONCAT_FROM_SEQUENCE};
    for (int i = 0; i < COUNT_OF(on_sequences); i++)
        target->tolerates[on_sequences[i]] = true;
    /* It fuses a spelled-out HardSwish into the convolution above, and runs a HardSigmoid as a layer of its own. */
    static const char *slower[] = {"fuse-hard-sigmoid"};
    target->skipped_rules = (Names){.at = slower, .count = COUNT_OF(slower)};
}

static void fill_opencv4(Target *target)
{
    set_measured(target, OPENCV4, &measured_opencv4);
    target->lacks[OP_DIV] &= T(BFLOAT16); /* integers fail for computes-in-float alone */
}

static void fill_opencv5(Target *target)
{
    set_measured(target, OPENCV5, &measured_opencv5);
    /* It passes the tests of these alone, and fails the exported models that have them. */
    static const OpKind unreliable[] = {OP_LOOP, OP_NON_ZERO};
    for (int i = 0; i < COUNT_OF(unreliable); i++) {
        target->lacks[unreliable[i]] = ALL_TYPES;
        target->tolerates[unreliable[i]] = true;
    }
}

static void fill_tract(Target *target)
{
    set_measured(target, TRACT, &measured_tract);
}

static const BuiltInTarget targets[] = {
    {"default", "Any operator, at the model's own opset, with room for the faults of every tested runtime."},
    {"onnxruntime", "ONNX Runtime 1.32, on the CPU.", fill_onnxruntime},
    {"openvino", "OpenVINO 2026.5, on the CPU.", fill_openvino},
    {"opencv4", "The dnn module of OpenCV 4.14.", fill_opencv4},
    {"opencv5", "The dnn module of OpenCV 5.1.", fill_opencv5},
    {"tract", "tract 0.23.", fill_tract},
};

const BuiltInTarget *built_in_target(size_t index)
{
    return index < (size_t)COUNT_OF(targets) ? &targets[index] : NULL;
}
