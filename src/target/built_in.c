#include "src/target/built_in.h"

static const BuiltInTarget targets[] = {
    {"default", "Any operator, at the model's own opset, with room for the faults of every tested runtime."},
};

const BuiltInTarget *built_in_target(size_t index)
{
    return index < (size_t)COUNT_OF(targets) ? &targets[index] : NULL;
}
