/* The graph before and after, as the data of a page. view/graph.js describes the format. */
#ifndef ONNXFOLD_PAGE_GRAPHS_H
#define ONNXFOLD_PAGE_GRAPHS_H

#include "src/job/job.h"
#include "src/page/json.h"

/* Adds the members "before" and "after". */
void put_graphs(const Job *job, json_t *data);

#endif
