/* Computes in int32 for a target without int64, and in float for one without bool. */
#ifndef ONNXFOLD_PASSES_LEGALIZE_STAND_INS_H
#define ONNXFOLD_PASSES_LEGALIZE_STAND_INS_H

#include "passes/optimizer.h"

typedef struct StandIns {
    Names ports;              /* the inputs and outputs whose type has changed */
    bool rests_on_dimensions; /* arithmetic on open dimensions was taken to fit int32 */
} StandIns;

ElementType stand_in_type(ElementType missing);
/* `missing` is int64 or bool. Where the specification demands that type, it stays, next to a Cast. It may use any
 * operator. */
StandIns use_stand_ins(Optimizer *optimizer, ElementType missing);

#endif
