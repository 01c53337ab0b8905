/* Makes the graph what a file will hold. */
#ifndef ONNXFOLD_IR_NAMES_H
#define ONNXFOLD_IR_NAMES_H

#include "src/ir/ir.h"

/* Gives every value and node a name that is unique in its scope, and lists each initializer in the graph that stores
 * it. An output that cannot bear its port's name gets an Identity node that does. An output that the file omitted, and
 * still omits, has no name. Does nothing if `names_settled` is set. */
void settle_names(Model *model);

#endif
