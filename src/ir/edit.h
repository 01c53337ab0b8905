/* Every change to a graph. Each keeps the links consistent and puts the nodes that it affects on the worklist. */
#ifndef ONNXFOLD_IR_EDIT_H
#define ONNXFOLD_IR_EDIT_H

#include "src/ir/ir.h"

Model *model_new(Env *env);
Graph *graph_new(Model *model, Node *owner);
Value *value_new(Graph *graph, ValueKind kind, const char *name);
Value *constant_new(Graph *graph, const Tensor *tensor);

/* A node in no list yet, with omitted inputs and new outputs. */
Node *node_new(Graph *graph, const Signature *signature, int input_count, int output_count);
void node_insert_before(Node *node, Node *next);
/* Its outputs must have no readers. */
void node_remove(Node *node);
/* Removes the node if it is dead, and those that die with it. */
void remove_with_feeders(Arena *scratch, Node *node);
/* Of this graph alone. */
void remove_dead_nodes(const Graph *graph);
/* `doomed` has an entry for each output. Those must have no readers either. */
void node_remove_outputs(Node *node, const bool *doomed);
void node_set_input(Node *node, int index, Value *value);
/* Makes it another version of its operator, which must compute the same from these inputs. */
void node_set_version(Node *node, const Signature *signature, int input_count, Value *const *inputs);

/* Makes it another standard operator, which must compute the same from the same inputs. */
void node_set_operator(Node *node, const Signature *signature, Attributes attributes);

/* Outputs come before pins. */
void graph_add_output(Graph *graph, Value *value, Port port);
void graph_remove_outputs(Graph *graph, const bool *doomed);
/* Of an inner graph. Nothing may read it. */
void graph_remove_input(Graph *graph, int index);
void value_pin(Value *value);
/* `doomed` has an entry for each pin. */
void graph_remove_pins(Graph *graph, const bool *doomed);

/* `with` must be available at each reader. If it has no name of its own, it takes the old value's. */
void value_replace(Value *value, Value *with);
/* Makes a known result a constant in place, and returns it. Its producer gets an unread output instead. */
Value *node_store_output(Node *producer, int index);
/* Makes a graph's input a constant, and takes it off the list. */
void input_make_constant(Value *value, const Tensor *tensor);
/* The same for every input that has a default. Returns how many had. */
size_t inputs_take_defaults(Graph *graph);
/* Drops the name of a result, and what is known of its elements, since they are about to be others. */
void value_forget(Arena *scratch, Value *value);
/* Leaves an initializer that was read from the file as it is, whatever reads it. */
void constant_make_opaque(Arena *scratch, Value *value);
/* Takes what `fact` adds to what is known, and gives a symbol to each dimension still unknown. */
void value_learn(Arena *scratch, Value *value, const Fact *fact);
/* Forgets what was known first. */
void value_declare(Arena *scratch, Value *value, const Fact *fact);

/* Moves the nodes of one of the node's graphs, which has no inputs, out in its place. */
void inline_subgraph(Node *node, Graph *graph);

void node_enqueue(Node *node);
/* Frees the tensors of constants that nothing reads. */
void release_orphans(Model *model);

#endif
