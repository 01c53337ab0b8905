/* Inputs for the check: those that were given, and made-up ones for the rest. */
#ifndef ONNXFOLD_CHECK_FEED_H
#define ONNXFOLD_CHECK_FEED_H

#include "src/job/job.h"

/* A plan gives each open dimension a size. Not every model runs on the first. */
typedef struct Feeder Feeder;

Feeder *feeder_new(const Job *job);
/* False when there is none left. */
bool next_plan(Feeder *feeder);
/* Maps input names to known facts. The same plan and number give the same elements. */
Table make_feed(Feeder *feeder, Arena *arena, int64_t number);
/* " with batch=2, seq=3" for the last feed, or "". */
const char *feed_sizes(const Feeder *feeder);

#endif
