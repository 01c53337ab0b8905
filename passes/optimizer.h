/* The parts that every phase works with. They last for one run. */
#ifndef ONNXFOLD_PASSES_OPTIMIZER_H
#define ONNXFOLD_PASSES_OPTIMIZER_H

#include "passes/fold.h"
#include "passes/infer.h"

typedef struct Optimizer {
    Model *model;
    const Options *options;
    Arena *arena;   /* lasts for the run */
    Arena *scratch; /* lasts for one visit of a node */
    Journal journal;
    Inferrer inferrer;
    Merger merger;
    Folder folder;
    struct {
        unsigned fusions; /* a bit for each pattern of unchecked_fusions.c */
        bool shared_constants;
    } waived;        /* see waive_shields */
    Table dim_lists; /* values that hold dimensions, by those */
    struct {
        VEC(Dim) pixels; /* of each open size of image that a convolution gives */
        Table seen;
        unsigned sweep; /* in which the graph was last searched for them */
    } convolved;
} Optimizer;

Optimizer *optimizer_new(Model *model, const Options *options, Report *report);
void optimizer_free(Optimizer *optimizer);

#endif
