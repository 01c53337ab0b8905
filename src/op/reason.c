#include "src/op/reason.h"

Reason reason_of_kind(ReasonKind kind)
{
    static const char *const texts[] = {
        [REASON_DISPUTED] = "the specification and ONNX Runtime disagree",
        [REASON_NO_KERNEL] = "there is no kernel",
        [REASON_RESULT_BUDGET] = "it is over the budget for one result",
        [REASON_WORK_BUDGET] = "it is over the budget for work",
        [REASON_SIZE_THRESHOLD] = "its result is above the size threshold",
        [REASON_LARGE_TENSOR] = "its result is a large tensor",
        [REASON_WIDENS] = "narrow weights stay narrow",
        [REASON_GROWS] = "storing its result would grow the file",
        [REASON_QUANTIZED] = "quantized weights stay quantized",
        [REASON_FOLDING_OFF] = "folding is off",
        [REASON_CARRIES_NAME] = "an output or a kept value needs an Identity to carry its name",
    };
    return (Reason){kind, texts[kind]};
}

Reason reason_of_text(const char *text)
{
    return (Reason){text ? REASON_OTHER : REASON_NONE, text};
}
