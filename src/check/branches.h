/* Which branches the check has run, and inputs that might lead it into the others. */
#ifndef ONNXFOLD_CHECK_BRANCHES_H
#define ONNXFOLD_CHECK_BRANCHES_H

#include "src/base/side_table.h"
#include "src/job/job.h"

typedef struct Coverage {
    const Job *job;
    const Graph *graph;
    SideTable run; /* see Interpreter */
    Table tried;   /* by a Steer's text */
} Coverage;

/* A value for an input of one element. */
typedef struct Steer {
    const char *input;
    const Tensor *value;
    const char *text; /* "rate=16000" */
} Steer;

/* One that has not been tried, for an input that decides a branch which has not run. False if there is none. */
bool next_steer(Coverage *coverage, const Table *feed, Steer *steer);
void report_missed_branches(const Coverage *coverage);

#endif
