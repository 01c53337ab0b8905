/* Why a node that could be computed stays, where a flag would change that. */
#ifndef ONNXFOLD_PASSES_ANALYSIS_REASONS_H
#define ONNXFOLD_PASSES_ANALYSIS_REASONS_H

#include "host_kernels/reasons.h"

#define REASON_SIZE_THRESHOLD "its result is above the size threshold"
#define REASON_LARGE_TENSOR "its result is a large tensor"
#define REASON_WIDENS "narrow weights stay narrow"
#define REASON_GROWS "storing its result would grow the file"
#define REASON_QUANTIZED "quantized weights stay quantized"
#define REASON_FOLDING_OFF "folding is off"

#endif
