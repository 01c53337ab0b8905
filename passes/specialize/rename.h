/* Other names for inputs and outputs. */
#ifndef ONNXFOLD_PASSES_SPECIALIZE_RENAME_H
#define ONNXFOLD_PASSES_SPECIALIZE_RENAME_H

#include "src/job/given.h"

/* What --rename asks for. Fails unless each old name is an input's or an output's, and no two would be alike. */
Assignments read_renames(const Job *job);
/* A value within the graph that has one of the new names gives way. */
void rename_ports(const Job *job, Assignments renames);

#endif
