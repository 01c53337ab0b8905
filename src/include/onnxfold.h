/* onnxfold: a constant-folding optimizer for ONNX graphs.
 *
 *     onnxfold_context *context = onnxfold_context_new();
 *     onnxfold_set_option(context, "dim", "batch=1");
 *     if (onnxfold_simplify_file(context, "in.onnx", "out.onnx") != ONNXFOLD_OK)
 *         fprintf(stderr, "%s\n", onnxfold_error(context));
 *     onnxfold_context_free(context);
 *
 * The library never prints or exits. A NULL where something is needed gives ONNXFOLD_BAD_ARGUMENT, and each function
 * that frees takes NULL. What is passed in is copied, and what is returned is the library's, unless a comment says
 * otherwise. Messages, texts and rows are UTF-8, with a model's control characters written as \xNN.
 *
 * Later versions keep every name and number here. Enumerations may gain members, so expect unknown ones. */
#ifndef ONNXFOLD_H
#define ONNXFOLD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Of this header. The number is 1000000 * major + 1000 * minor + patch. */
#define ONNXFOLD_VERSION "0.2.0"
#define ONNXFOLD_VERSION_MAJOR 0
#define ONNXFOLD_VERSION_MINOR 2
#define ONNXFOLD_VERSION_PATCH 0
#define ONNXFOLD_VERSION_NUMBER 2000

#if defined(__GNUC__) && !defined(_WIN32)
#define ONNXFOLD_API __attribute__((visibility("default")))
#else
#define ONNXFOLD_API
#endif

typedef enum onnxfold_status {
    ONNXFOLD_OK = 0,
    ONNXFOLD_BAD_MODEL = 1,
    ONNXFOLD_BAD_ARGUMENT = 2, /* also a name that the model lacks, or a shape that it cannot take */
    ONNXFOLD_IO_ERROR = 3,
    ONNXFOLD_NO_MEMORY = 4,
    ONNXFOLD_OVER_LIMIT = 5,
    ONNXFOLD_CHECK_FAILED = 6, /* the check failed, or the result cannot be what was asked for */
    ONNXFOLD_CANCELLED = 7,
    ONNXFOLD_INTERNAL_ERROR = 8,
    ONNXFOLD_DECLINED = 9 /* an operator may be fine, but there is no safe answer for it */
} onnxfold_status;

/* Of the library that is running, as "0.2.0". */
ONNXFOLD_API const char *onnxfold_version(void);

/* ---- Contexts ---- */

/* Options, callbacks and the last error. One thread at a time may use a context and its models. */
typedef struct onnxfold_context onnxfold_context;

/* NULL when memory is short. */
ONNXFOLD_API onnxfold_context *onnxfold_context_new(void);
/* Free its models and calls first. */
ONNXFOLD_API void onnxfold_context_free(onnxfold_context *context);
/* One line on the last failure. Valid until the next call on the context or its models. */
ONNXFOLD_API const char *onnxfold_error(const onnxfold_context *context);

/* ---- Options ---- */

/* A key is a long flag of the command, as "input_shape", and a value is what follows the flag. A switch takes NULL,
 * "true" or "false". A list gains an item each time. A failure changes nothing. Each step on a model reads the options
 * as they then are, and only onnxfold_optimize can tell whether the model has a name that they give. */
ONNXFOLD_API onnxfold_status onnxfold_set_option(onnxfold_context *context, const char *key, const char *value);
/* Callbacks stay. */
ONNXFOLD_API void onnxfold_reset_options(onnxfold_context *context);

typedef enum onnxfold_option_kind {
    ONNXFOLD_OPTION_SWITCH = 0,
    ONNXFOLD_OPTION_VALUE = 1,
    ONNXFOLD_OPTION_LIST = 2,
    ONNXFOLD_OPTION_SWITCH_OR_VALUE = 3,
    ONNXFOLD_OPTION_SWITCH_OR_LIST = 4
} onnxfold_option_kind;

/* May gain members at its end, so use it only through the library's pointers. */
typedef struct onnxfold_option {
    const char *key;
    onnxfold_option_kind kind;
    const char *group;    /* NULL, like the next two, for another tool's spelling */
    const char *argument; /* as help shows it; empty for a switch */
    const char *summary;
    int command_only; /* it is about the command's own files and printing, so the library refuses it */
} onnxfold_option;

/* NULL past the last. Indices may change between versions, here and for rules; what is returned lasts for ever. */
ONNXFOLD_API const onnxfold_option *onnxfold_option_at(size_t index);

/* The rules that skip_optimization names. NULL past the last. A level is "exact", "default" or "aggressive". */
ONNXFOLD_API const char *onnxfold_rule_name(size_t index);
ONNXFOLD_API const char *onnxfold_rule_level(size_t index);
ONNXFOLD_API const char *onnxfold_rule_summary(size_t index);

/* The built-in targets, which the option "target" names. NULL past the last. */
ONNXFOLD_API const char *onnxfold_target_name(size_t index);
ONNXFOLD_API const char *onnxfold_target_summary(size_t index);
/* What the option "target" chose, as a target file, without the options that override it. Free it with onnxfold_free.
 */
ONNXFOLD_API onnxfold_status onnxfold_target_json(onnxfold_context *context, char **json);

/* ---- Callbacks ---- */

/* They run on the calling thread, must return, and may not use the context. NULL removes one. */

typedef enum onnxfold_log_level {
    ONNXFOLD_LOG_ERROR = 0,  /* lines that detail the failure about to be returned */
    ONNXFOLD_LOG_NOTICE = 1, /* one line on something done that the user may not expect */
    ONNXFOLD_LOG_REPORT = 2, /* lines that explain or graph_diff asked for */
    ONNXFOLD_LOG_REWRITE = 3 /* with verbose, "rule-name: node" for each rewrite */
} onnxfold_log_level;

/* The text has no final newline, and lasts until the callback returns. */
typedef void onnxfold_log_callback(void *data, onnxfold_log_level level, const char *text);
/* Called often. `step` is a word such as "reading", "optimizing", "checking" or "writing"; `done` is in [0, 1], or
 * negative where that cannot be told. */
typedef void onnxfold_progress_callback(void *data, const char *step, double done);
/* Called often. Once it returns non-zero, the call fails with ONNXFOLD_CANCELLED and leaves no file behind. */
typedef int onnxfold_cancel_callback(void *data);

ONNXFOLD_API void onnxfold_on_log(onnxfold_context *context, onnxfold_log_callback *callback, void *data);
ONNXFOLD_API void onnxfold_on_progress(onnxfold_context *context, onnxfold_progress_callback *callback, void *data);
ONNXFOLD_API void onnxfold_on_cancel(onnxfold_context *context, onnxfold_cancel_callback *callback, void *data);

/* External data from the host's own files. `location` is the text that the model holds, unchecked. The first tells a
 * file's size, and the second reads a range within it. Any status but ONNXFOLD_OK fails the step that asked. */
typedef onnxfold_status onnxfold_size_callback(void *data, const char *location, uint64_t *size);
typedef onnxfold_status onnxfold_read_callback(void *data, const char *location, uint64_t offset, size_t size,
                                               void *into);
/* Models that are loaded from now on, from files or from bytes, use these until they are freed. */
ONNXFOLD_API void onnxfold_on_external_data(onnxfold_context *context, onnxfold_size_callback *size,
                                            onnxfold_read_callback *read, void *data);

/* ---- In one call: load, optimize and save ---- */

/* `output` may be `input`. */
ONNXFOLD_API onnxfold_status onnxfold_simplify_file(onnxfold_context *context, const char *input, const char *output);
/* Free the result with onnxfold_free. */
ONNXFOLD_API onnxfold_status onnxfold_simplify_bytes(onnxfold_context *context, const void *input, size_t input_size,
                                                     void **output, size_t *output_size);
ONNXFOLD_API void onnxfold_free(void *bytes);

/* ---- Step by step ---- */

typedef struct onnxfold_model onnxfold_model;

/* Weights stay in the files, which must not change until the model is freed, except by onnxfold_save_file.
 * After a failure, here and wherever a function makes something, the result is NULL. */
ONNXFOLD_API onnxfold_status onnxfold_load_file(onnxfold_context *context, const char *path, onnxfold_model **model);
/* Borrows the bytes until the model is freed. External data needs onnxfold_on_external_data. */
ONNXFOLD_API onnxfold_status onnxfold_load_bytes(onnxfold_context *context, const void *bytes, size_t size,
                                                 onnxfold_model **model);
/* Pins, cuts, optimizes and checks, as the options say. Once for each model. After a failure the model can only be
 * freed: every other call on it returns that failure again. */
ONNXFOLD_API onnxfold_status onnxfold_optimize(onnxfold_model *model);
/* Replaces the file, and `path`.data if it needs one, whole or not at all. */
ONNXFOLD_API onnxfold_status onnxfold_save_file(onnxfold_model *model, const char *path);
/* With all weights inline, so under 2 GiB. Free the result with onnxfold_free. */
ONNXFOLD_API onnxfold_status onnxfold_save_bytes(onnxfold_model *model, void **bytes, size_t *size);
ONNXFOLD_API void onnxfold_model_free(onnxfold_model *model);

/* ---- Reports. What these return is valid until the model is freed. ---- */

/*   section      name                                     before           after
 *   "total"      "nodes", "inputs", "outputs"             as loaded        now
 *   "total"      "bytes", external data included          as loaded        as last saved, or -1
 *   "total"      "milliseconds"                           0                spent in the steps so far
 *   "operator"   "Conv", "com.microsoft.Gelu", sorted     nodes as loaded  nodes now
 *   "rule"       each rule that fired                     0                how often
 *   "precision"  "weights", "products"; each with "half_"  before "dtype"   after it
 * More rows and sections may come, in any order, but this struct will not change. */
typedef struct onnxfold_row {
    const char *section, *name;
    int64_t before, after;
} onnxfold_row;

ONNXFOLD_API onnxfold_status onnxfold_model_rows(onnxfold_model *model, const onnxfold_row **rows, size_t *count);

typedef enum onnxfold_text_kind {
    ONNXFOLD_TEXT_SUMMARY = 0,     /* operators that changed, nodes, size and time */
    ONNXFOLD_TEXT_DESCRIPTION = 1, /* opsets, inputs, outputs and operators, as they are now */
    ONNXFOLD_TEXT_EXPLANATION = 2, /* after onnxfold_optimize: why nodes stayed; the option explain narrows it */
    ONNXFOLD_TEXT_GRAPH_DIFF = 3,  /* nodes removed, added and changed */
    ONNXFOLD_TEXT_VALUES = 4,      /* each result of the main graph, with its operator and shape */
    ONNXFOLD_TEXT_HTML = 5         /* after onnxfold_optimize: a page that shows the graph before and after */
} onnxfold_text_kind;

/* Lines for people, each with its newline. Their wording may change. */
ONNXFOLD_API onnxfold_status onnxfold_model_text(onnxfold_model *model, onnxfold_text_kind kind, const char **text);

/* The names of the main graph's inputs and outputs, as they are now. An input that has a default is not listed. NULL
 * past the last. */
ONNXFOLD_API const char *onnxfold_model_input_name(const onnxfold_model *model, size_t index);
ONNXFOLD_API const char *onnxfold_model_output_name(const onnxfold_model *model, size_t index);

/* The path of each file that the result depends on: the model, its external data, and the .npy files that options
 * named. NULL past the last. */
ONNXFOLD_API const char *onnxfold_model_dependency(const onnxfold_model *model, size_t index);

/* ---- Values ---- */

/* What is known of a tensor. A value belongs to the model or call that gave it. Each function here takes NULL
 * as a value of which nothing is known. */
typedef struct onnxfold_value onnxfold_value;

/* A number of ONNX's TensorProto.DataType; those that are not named here work too. Elements are row-major, in the
 * host's byte order. A bool, or an element of under 8 bits, takes a whole byte, and a string is an onnxfold_string. */
typedef int32_t onnxfold_type;
enum {
    ONNXFOLD_UNDEFINED = 0,
    ONNXFOLD_FLOAT = 1,
    ONNXFOLD_UINT8 = 2,
    ONNXFOLD_INT8 = 3,
    ONNXFOLD_UINT16 = 4,
    ONNXFOLD_INT16 = 5,
    ONNXFOLD_INT32 = 6,
    ONNXFOLD_INT64 = 7,
    ONNXFOLD_STRING = 8,
    ONNXFOLD_BOOL = 9,
    ONNXFOLD_FLOAT16 = 10,
    ONNXFOLD_DOUBLE = 11,
    ONNXFOLD_UINT32 = 12,
    ONNXFOLD_UINT64 = 13,
    ONNXFOLD_COMPLEX64 = 14,
    ONNXFOLD_COMPLEX128 = 15,
    ONNXFOLD_BFLOAT16 = 16
};

/* A rank, dimension or count that is not known. */
enum { ONNXFOLD_UNKNOWN = -1 };

/* Bytes that may hold NULs and need not end in one. */
typedef struct onnxfold_string {
    const char *data;
    size_t size;
} onnxfold_string;

/* The input, constant, result or output of this name. Results have types and shapes once the model is optimized; the
 * option "keep" saves one from being optimized away. Valid until the model is optimized or freed. */
ONNXFOLD_API onnxfold_status onnxfold_model_value(onnxfold_model *model, const char *name,
                                                  const onnxfold_value **value);

/* ONNXFOLD_UNDEFINED if it is not known, or the value is not a tensor. */
ONNXFOLD_API onnxfold_type onnxfold_value_type(const onnxfold_value *value);
ONNXFOLD_API int onnxfold_value_rank(const onnxfold_value *value);
/* A negative axis counts from the end. ONNXFOLD_UNKNOWN unless there is such an axis and its length is fixed. */
ONNXFOLD_API int64_t onnxfold_value_dim(const onnxfold_value *value, int axis);
/* An open dimension in terms of the model's named ones, as "batch" or "past + seq". Otherwise NULL. */
ONNXFOLD_API const char *onnxfold_value_dim_name(const onnxfold_value *value, int axis);
/* The number of elements. Like the rank, it may be ONNXFOLD_UNKNOWN. */
ONNXFOLD_API int64_t onnxfold_value_count(const onnxfold_value *value);
/* The elements, brought into memory if need be. NULL unless they are known, are of this type and can be loaded. */
ONNXFOLD_API const void *onnxfold_value_data(const onnxfold_value *value, onnxfold_type type);

/* Copies `count` elements, from the row-major index `first` on, in little memory whatever the tensor's size.
 * ONNXFOLD_DECLINED if they are not known. Strings last as long as the value. */
ONNXFOLD_API onnxfold_status onnxfold_value_read(const onnxfold_value *value, onnxfold_type type, int64_t first,
                                                 int64_t count, void *into);
/* Where an unchanged weight lies in a file, as ONNX's raw_data, for a host that maps it. Of the host's own files, the
 * path is the location. ONNXFOLD_DECLINED for any other value, and for one of at most 4096 bytes. The answer is of the
 * file as it was loaded, so map it before you save over it. */
ONNXFOLD_API onnxfold_status onnxfold_value_location(const onnxfold_value *value, const char **path, uint64_t *offset);

typedef enum onnxfold_kind {
    ONNXFOLD_KIND_UNKNOWN = 0,
    ONNXFOLD_KIND_TENSOR = 1,
    ONNXFOLD_KIND_SEQUENCE = 2,
    ONNXFOLD_KIND_OPTIONAL = 3,
    ONNXFOLD_KIND_OTHER = 4 /* a map, or a sparse tensor */
} onnxfold_kind;

ONNXFOLD_API onnxfold_kind onnxfold_value_kind(const onnxfold_value *value);
/* What holds of every item of a sequence or an optional. Otherwise NULL. */
ONNXFOLD_API const onnxfold_value *onnxfold_value_item(const onnxfold_value *value);

/* ---- Shapes as expressions ---- */

/* A length in terms of the model's open dimensions. It lasts as long as its value. NULL is one that is not known. */
typedef struct onnxfold_length onnxfold_length;

/* Of one axis, and of all elements. */
ONNXFOLD_API const onnxfold_length *onnxfold_value_length(const onnxfold_value *value, int axis);
ONNXFOLD_API const onnxfold_length *onnxfold_value_size(const onnxfold_value *value);

/* "4", "past + seq". A dimension without a name, such as one that depends on data, is "?7"; the unknown is "?". */
ONNXFOLD_API const char *onnxfold_length_text(const onnxfold_length *length);
/* For these sizes of the dimensions, each named by its text. ONNXFOLD_DECLINED if one that it needs is missing. */
ONNXFOLD_API onnxfold_status onnxfold_length_evaluate(const onnxfold_length *length, size_t count,
                                                      const char *const *names, const int64_t *sizes, int64_t *result);

/* What is proved for every run. */
typedef enum onnxfold_order {
    ONNXFOLD_UNORDERED = 0,
    ONNXFOLD_AT_MOST = 1,
    ONNXFOLD_AT_LEAST = 2,
    ONNXFOLD_EQUAL = 3 /* both of those */
} onnxfold_order;

ONNXFOLD_API onnxfold_order onnxfold_length_compare(const onnxfold_length *a, const onnxfold_length *b);

/* ---- Walking the graph ---- */

/* Read-only views of what saving would write, valid until the model is freed. Those from before onnxfold_optimize
 * count as NULL after it. Given NULL, or an index past the last, each function here returns NULL, 0 or "". */
typedef struct onnxfold_graph onnxfold_graph;
typedef struct onnxfold_node onnxfold_node;

/* The main graph. Its results have types and shapes once the model is optimized. */
ONNXFOLD_API onnxfold_status onnxfold_model_graph(onnxfold_model *model, const onnxfold_graph **graph);

/* Nodes are in an order in which they can run. Constants are those that this graph stores; an inner graph may also
 * read the values of the graphs around it. */
ONNXFOLD_API int onnxfold_graph_input_count(const onnxfold_graph *graph);
ONNXFOLD_API int onnxfold_graph_output_count(const onnxfold_graph *graph);
ONNXFOLD_API int onnxfold_graph_constant_count(const onnxfold_graph *graph);
ONNXFOLD_API int onnxfold_graph_node_count(const onnxfold_graph *graph);
ONNXFOLD_API const onnxfold_value *onnxfold_graph_input(const onnxfold_graph *graph, int index);
ONNXFOLD_API const onnxfold_value *onnxfold_graph_output(const onnxfold_graph *graph, int index);
ONNXFOLD_API const onnxfold_value *onnxfold_graph_constant(const onnxfold_graph *graph, int index);
ONNXFOLD_API const onnxfold_node *onnxfold_graph_node(const onnxfold_graph *graph, int index);
/* The node that holds it; NULL for the main graph. */
ONNXFOLD_API const onnxfold_node *onnxfold_graph_owner(const onnxfold_graph *graph);

/* For side tables. Over all of a model's graphs, nodes are numbered from 1 without gaps, and so are values. 0 stands
 * for none. A limit is one more than the last. */
ONNXFOLD_API int onnxfold_node_id(const onnxfold_node *node);
ONNXFOLD_API int onnxfold_value_id(const onnxfold_value *value);
ONNXFOLD_API int onnxfold_graph_node_id_limit(const onnxfold_graph *graph);
ONNXFOLD_API int onnxfold_graph_value_id_limit(const onnxfold_graph *graph);

ONNXFOLD_API const char *onnxfold_node_domain(const onnxfold_node *node);
ONNXFOLD_API const char *onnxfold_node_op_type(const onnxfold_node *node);
/* The version of its domain that the model imports. */
ONNXFOLD_API int64_t onnxfold_node_opset(const onnxfold_node *node);
ONNXFOLD_API const char *onnxfold_node_name(const onnxfold_node *node);
ONNXFOLD_API const onnxfold_graph *onnxfold_node_graph(const onnxfold_node *node);
ONNXFOLD_API int onnxfold_node_input_count(const onnxfold_node *node);
ONNXFOLD_API int onnxfold_node_output_count(const onnxfold_node *node);
/* NULL too where it is omitted. */
ONNXFOLD_API const onnxfold_value *onnxfold_node_input(const onnxfold_node *node, int index);
ONNXFOLD_API const onnxfold_value *onnxfold_node_output(const onnxfold_node *node, int index);

/* The node's own attributes, and then those of its operator that it leaves at a default. */
ONNXFOLD_API int onnxfold_node_attribute_count(const onnxfold_node *node);
ONNXFOLD_API const char *onnxfold_node_attribute_name(const onnxfold_node *node, int index);
/* A number of ONNX's AttributeProto.AttributeType; 0 if there is no such attribute. */
ONNXFOLD_API int onnxfold_node_attribute_type(const onnxfold_node *node, const char *name);
/* As onnxfold_call_attribute gives it. A sparse tensor is dense, and a type is a value without elements. */
ONNXFOLD_API const onnxfold_value *onnxfold_node_attribute(const onnxfold_node *node, const char *name);
/* `index` is 0, unless the attribute is a list of graphs. */
ONNXFOLD_API const onnxfold_graph *onnxfold_node_subgraph(const onnxfold_node *node, const char *name, int index);

/* These are for the values of a graph. An input and a constant have no producer. A reader, which may be in an inner
 * graph, is listed once for each of its inputs that the value is, in the order of ids; being an output is no reading.
 */
ONNXFOLD_API const char *onnxfold_value_name(const onnxfold_value *value);
ONNXFOLD_API const onnxfold_node *onnxfold_value_producer(const onnxfold_value *value);
ONNXFOLD_API int onnxfold_value_reader_count(const onnxfold_value *value);
ONNXFOLD_API const onnxfold_node *onnxfold_value_reader(const onnxfold_value *value, int index);
/* Of an input that has one: see the option "mutable_initializer". */
ONNXFOLD_API const onnxfold_value *onnxfold_value_default(const onnxfold_value *value);

/* ---- Evaluating one operator ---- */

/* One use of one operator. Make one to evaluate an operator on your own tensors; callbacks are lent one. */
typedef struct onnxfold_call onnxfold_call;

/* `domain` is NULL or "" for ONNX's own, and `opset` 0 for the newest. Besides ONNX's operators and registered ones,
 * `op_type` may be "identity", "mergeadd" ("mergesum", "add_n", "accumulate_n"), "unique_with_counts" or "transform".
 * ONNXFOLD_DECLINED if there is no such operator. */
ONNXFOLD_API onnxfold_status onnxfold_call_new(onnxfold_context *context, const char *domain, const char *op_type,
                                               int64_t opset, onnxfold_call **call);
/* Only for a call from onnxfold_call_new, and before its context is freed. */
ONNXFOLD_API void onnxfold_call_free(onnxfold_call *call);

/* These copy what they are given. If one fails, so does onnxfold_evaluate: it is enough to check that.
 * An input of type ONNXFOLD_UNDEFINED is omitted. One without `data` is not known, and its rank and dimensions may be
 * ONNXFOLD_UNKNOWN too. */
ONNXFOLD_API onnxfold_status onnxfold_call_add_input(onnxfold_call *call, onnxfold_type type, int rank,
                                                     const int64_t *dims, const void *data);
/* A number or string has rank 0, and a list rank 1. The next three are short forms. */
ONNXFOLD_API onnxfold_status onnxfold_call_set_attribute(onnxfold_call *call, const char *name, onnxfold_type type,
                                                         int rank, const int64_t *dims, const void *data);
ONNXFOLD_API onnxfold_status onnxfold_call_set_int(onnxfold_call *call, const char *name, int64_t value);
ONNXFOLD_API onnxfold_status onnxfold_call_set_float(onnxfold_call *call, const char *name, float value);
ONNXFOLD_API onnxfold_status onnxfold_call_set_string(onnxfold_call *call, const char *name, const char *value);

/* Computes the first `output_count` outputs, which last until the call is freed.
 * ONNXFOLD_BAD_ARGUMENT if the operator cannot take these inputs and attributes. After ONNXFOLD_DECLINED, the outputs
 * still have what could be inferred of their types and shapes. */
ONNXFOLD_API onnxfold_status onnxfold_evaluate(onnxfold_call *call, int output_count);

ONNXFOLD_API const char *onnxfold_call_domain(const onnxfold_call *call);
ONNXFOLD_API const char *onnxfold_call_op_type(const onnxfold_call *call);
/* The version of the domain that the model imports. */
ONNXFOLD_API int64_t onnxfold_call_opset(const onnxfold_call *call);
/* The node's name, or else its first output's. "" outside a model. */
ONNXFOLD_API const char *onnxfold_call_name(const onnxfold_call *call);
ONNXFOLD_API int onnxfold_call_input_count(const onnxfold_call *call);
ONNXFOLD_API int onnxfold_call_output_count(const onnxfold_call *call);
/* Each is NULL if there is no such thing. An attribute of a node is a tensor or a type, or has type ONNXFOLD_INT64,
 * ONNXFOLD_FLOAT or ONNXFOLD_STRING and rank 0 or 1; nothing is known of any other kind. */
ONNXFOLD_API const onnxfold_value *onnxfold_call_input(const onnxfold_call *call, int index);
ONNXFOLD_API const onnxfold_value *onnxfold_call_output(const onnxfold_call *call, int index);
ONNXFOLD_API const onnxfold_value *onnxfold_call_attribute(onnxfold_call *call, const char *name);

/* ---- Custom operators and the veto ---- */

/* These callbacks run on the thread that called the library, perhaps several times for one node. The call that they
 * are lent, and its values, last until they return. They must return, not throw or jump, and may not use the model
 * that is being optimized. */

/* Returns ONNXFOLD_OK; or ONNXFOLD_DECLINED, and the node stays; or any other code, with which the run then fails. */
typedef onnxfold_status onnxfold_kernel(void *data, onnxfold_call *call);

/* Teaches the context an operator whose outputs depend on its inputs and attributes alone, in place of any registered
 * under these names before. An operator that the library knows keeps its own kernel.
 * `infer` declares the outputs from what is known of the inputs, which may be nothing. `compute` runs after it if all
 * inputs are known; with NULL, the operator is only inferred. */
ONNXFOLD_API onnxfold_status onnxfold_register_operator(onnxfold_context *context, const char *domain,
                                                        const char *op_type, onnxfold_kernel *infer,
                                                        onnxfold_kernel *compute, void *data);

/* The same for the versions of its domain from `first` to `last`, where 0 is no bound. Of the registrations that fit a
 * model, the latest holds. `destroy`, if not NULL, gets `data` when the context is freed, or at once after a failure.
 */
typedef void onnxfold_destructor(void *data);
ONNXFOLD_API onnxfold_status onnxfold_register_operator_v2(onnxfold_context *context, const char *domain,
                                                           const char *op_type, int64_t first, int64_t last,
                                                           onnxfold_kernel *infer, onnxfold_kernel *compute, void *data,
                                                           onnxfold_destructor *destroy);

/* For `infer`. What is declared is trusted: it must hold on every run. An output that the node lacks is ignored.
 * The rank and any dimension may be ONNXFOLD_UNKNOWN; without `dims`, all dimensions are. */
ONNXFOLD_API onnxfold_status onnxfold_call_declare(onnxfold_call *call, int output, onnxfold_type type, int rank,
                                                   const int64_t *dims);
/* The output has the input's shape, open dimensions included; with ONNXFOLD_UNDEFINED, its type too. */
ONNXFOLD_API onnxfold_status onnxfold_call_declare_like(onnxfold_call *call, int output, onnxfold_type type, int input);
/* One dimension of a declared output equals one of an input, whether fixed or open. */
ONNXFOLD_API onnxfold_status onnxfold_call_copy_dim(onnxfold_call *call, int output, int axis, int input,
                                                    int input_axis);

/* For `compute`: zeroed room for an output's elements. With ONNXFOLD_UNKNOWN for `rank`, it has the declared shape.
 * Strings put there are copied once `compute` has returned. Given NULL, return ONNXFOLD_DECLINED: the library knows
 * whether the result was over budget or the run must fail. */
ONNXFOLD_API void *onnxfold_call_allocate(onnxfold_call *call, int output, int rank, const int64_t *dims);
/* For both: notes the reason for the explanation, and returns ONNXFOLD_DECLINED. */
ONNXFOLD_API onnxfold_status onnxfold_call_decline(onnxfold_call *call, const char *reason);

/* The callback sees each node of the model whose results have become known, with those results. If it returns non-zero,
 * the node stays, and its results count as computed at run time. NULL removes it. */
typedef int onnxfold_fold_callback(void *data, onnxfold_call *call);
ONNXFOLD_API void onnxfold_on_fold(onnxfold_context *context, onnxfold_fold_callback *callback, void *data);

#ifdef __cplusplus
}
#endif

#endif
