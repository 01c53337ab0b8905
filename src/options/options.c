/* The one table of options, which the command's flags, its help and the docs all come from. */
#include "src/options/options.h"

#include "src/os/locale.h"
#include "src/target/target_file.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MAX_THREADS = 1024 };

typedef struct Setting {
    Arena *arena;
    Settings *settings;
    void *field;
    const char *flag;
    const char *value; /* NULL for a switch, or for an option that stands alone */
    bool on;
} Setting;

static _Noreturn void reject(const Setting *setting, const char *expected)
{
    env_fail(setting->arena->env, STATUS_BAD_ARGUMENT, "%s takes %s, not \"%s\"", setting->flag, expected,
             setting->value);
}

static int64_t count_of(const Setting *setting)
{
    int64_t count;
    if (!parse_count(setting->value, &count))
        reject(setting, "a whole number");
    return count;
}

/* "1024", "10MB", "10m", "1.5 GiB" */
static int64_t size_of(const Setting *setting)
{
    static const char units[] = "kmgt";
    const char *unit;
    double size = leading_number(setting->value, &unit);
    unit += strspn(unit, " ");
    const char *power = *unit ? strchr(units, tolower((unsigned char)*unit)) : NULL;
    size = power ? ldexp(size, 10 * (int)(power - units + 1)) : size;
    unit += power != NULL;
    if (!(size >= 0 && size < 0x1p62) ||
        (*unit && strcasecmp(unit, "b") != 0 && !(power && strcasecmp(unit, "ib") == 0)))
        reject(setting, "a size such as 4096, 100KB or 1.5GB");
    return (int64_t)ceil(size);
}

/* Its place among the choices, which have commas between them. */
static int choice_of(const Setting *setting, const char *choices)
{
    Names names = split_text(setting->arena, choices, ", ");
    for (size_t i = 0; i < names.count; i++)
        if (strcasecmp(names.at[i], setting->value) == 0)
            return (int)i;
    reject(setting, arena_format(setting->arena, "one of %s", choices));
}

static void set_switch(const Setting *setting)
{
    *(bool *)setting->field = setting->on;
}

static void set_size(const Setting *setting)
{
    *(int64_t *)setting->field = size_of(setting);
}

/* For a field where 0 would mean no cap. */
static void set_cap(const Setting *setting)
{
    int64_t size = setting->value ? size_of(setting) : 1024;
    *(int64_t *)setting->field = !setting->on ? 0 : size ? size : 1;
}

static void set_tolerance(const Setting *setting)
{
    const char *rest;
    double tolerance = leading_number(setting->value, &rest);
    if (*rest || !isfinite(tolerance) || tolerance < 0)
        reject(setting, "a number such as 0.001 or 1e-3");
    *(double *)setting->field = tolerance;
}

static void add_item(const Setting *setting)
{
    VEC_PUSH(setting->arena, (Names *)setting->field, arena_format(setting->arena, "%s", setting->value));
}

static void set_explain(const Setting *setting)
{
    setting->settings->explain = setting->on;
    if (setting->value)
        add_item(setting);
}

static void set_check(const Setting *setting)
{
    setting->settings->check_runs = setting->value ? count_of(setting) : setting->on;
}

static void set_level(const Setting *setting, Level level)
{
    Level *present = &setting->settings->options.level;
    if (setting->on && *present != LEVEL_DEFAULT && *present != level)
        env_fail(setting->arena->env, STATUS_BAD_ARGUMENT, "--exact and --aggressive cannot go together");
    *present = setting->on ? level : *present == level ? LEVEL_DEFAULT : *present;
}

static void set_exact(const Setting *setting)
{
    set_level(setting, LEVEL_EXACT);
}

static void set_aggressive(const Setting *setting)
{
    set_level(setting, LEVEL_AGGRESSIVE);
}

static void set_threads(const Setting *setting)
{
    int64_t threads = count_of(setting);
    setting->settings->threads = threads < MAX_THREADS ? threads : MAX_THREADS;
}

static void set_stop_after(const Setting *setting)
{
    int64_t rewrites = count_of(setting);
    setting->settings->options.stop_after = rewrites ? rewrites : -1;
}

static void set_fill(const Setting *setting)
{
    setting->settings->fill = (Fill)choice_of(setting, "random, ones, zeros, arange");
}

static void set_recording(const Setting *setting)
{
    setting->settings->recording = (Recording)(RECORD_ALL + choice_of(setting, "all, fixed, none"));
}

static void set_batch(const Setting *setting)
{
    const char *text = setting->value;
    int64_t size;
    bool is_open = strcmp(text, "-1") == 0 || strcmp(text, "?") == 0;
    if (!is_open && (parse_count(text, &size) ? size < 1 || size > MAX_OPEN_DIM
                                              : !*text || strchr("0123456789+-.", *text) || strpbrk(text, "=:, ")))
        reject(setting, "a size of 1 or more, or a name such as N");
    setting->settings->batch = is_open ? "batch" : arena_format(setting->arena, "%s", text);
}

static void set_dtype(const Setting *setting)
{
    ElementType type = element_type_named(setting->value);
    if (type != TYPE_FLOAT16 && type != TYPE_BFLOAT16 && type != TYPE_FLOAT)
        reject(setting, "one of fp16, bf16, fp32");
    setting->settings->dtype = type;
}

static void set_quantize(const Setting *setting, ElementType type)
{
    set_switch(setting);
    if (setting->settings->keep_io_types)
        setting->settings->dtype = type;
}

static void set_fp16_quantize(const Setting *setting)
{
    set_quantize(setting, TYPE_FLOAT16);
}

static void set_bf16_quantize(const Setting *setting)
{
    set_quantize(setting, TYPE_BFLOAT16);
}

static void set_target(const Setting *setting)
{
    Target target = load_target(setting->arena, setting->value);
    check_skipped_rules(setting->arena, &target);
    setting->settings->options.target = target;
}

static void set_target_opset(const Setting *setting)
{
    bool latest = strcmp(setting->value, "latest") == 0;
    setting->settings->target_opset = latest ? OPSET_LATEST : count_of(setting);
}

static void skip_rules(const Setting *setting)
{
    Names names = split_text(setting->arena, setting->value ? setting->value : "", ", ");
    for (size_t i = 0; i < names.count; i++)
        skip_rule(setting->arena, &setting->settings->options, names.at[i]);
    if (setting->on && !setting->value)
        skip_all_rules(&setting->settings->options);
}

static void skip_fuse_bn(const Setting *setting)
{
    if (setting->on)
        skip_rule(setting->arena, &setting->settings->options, "fuse_bn_into_conv");
}

static void accept(const Setting *setting)
{
    (void)setting;
}

static void refuse(const Setting *setting)
{
    if (setting->on)
        env_fail(setting->arena->env, STATUS_BAD_ARGUMENT, "%s is not offered by onnxfold", setting->flag);
}

typedef struct Option {
    onnxfold_option shown;
    void (*set)(const Setting *setting);
    size_t field;
} Option;

#define SWITCH ONNXFOLD_OPTION_SWITCH
#define VALUE ONNXFOLD_OPTION_VALUE
#define LIST ONNXFOLD_OPTION_LIST
#define MAYBE_VALUE ONNXFOLD_OPTION_SWITCH_OR_VALUE
#define MAYBE_LIST ONNXFOLD_OPTION_SWITCH_OR_LIST
#define AT(member) offsetof(Settings, member)

#define PIN "Pin shapes and inputs"
#define CUT "Cut the graph"
#define TARGET "Write for a runtime"
#define PRECISION "Change the precision"
#define TUNE "Choose what is done"
#define CHECK "Check the result"
#define LOOK "Look into a model"
#define FILES "Files and builds"

/* clang-format off */
static const Option options[] = {
    {{"dim", LIST, PIN, "NAME=N ...", "Pin a named dimension in every input that has it."}, add_item, AT(dims)},
    {{"input_shape", LIST, PIN, "NAME:1,3,224,224 ...", "Declare inputs' shapes and work out all others anew. "
      "A word names a dimension, -1 leaves it open, and a sole input needs no NAME."}, add_item, AT(input_shapes)},
    {{"set_input", LIST, PIN, "NAME=VALUE ...",
      "Make an input a constant: false, 16000, 1,2,3 or FILE.npy."}, add_item, AT(set_inputs)},
    {{"batch", VALUE, PIN, "N|NAME", "Give a model that was exported at one batch size another, or an open one."},
     set_batch},
    {{"distinct_dims", SWITCH, PIN, "",
      "Do not take dimensions of the same name to be equal."}, set_switch, AT(options.distinct_dims)},

    {{"outputs", LIST, CUT, "NAME[:TYPE] ...", "Make these values the only outputs. A name may hold *. "
      "TYPE (fp32, int64, ...) is for a type that cannot be inferred."}, add_item, AT(outputs)},
    {{"inputs", LIST, CUT, "NAME[:TYPE] ...", "Make these values the only inputs."}, add_item, AT(inputs)},
    {{"unused_output", LIST, CUT, "NAME ...",
      "Drop these outputs and what only they need."}, add_item, AT(unused_outputs)},
    {{"drop_unused_inputs", SWITCH, CUT, "", "Remove inputs that nothing reads. "
      "Implied by --inputs, --outputs and --set-input."}, set_switch, AT(drop_unused_inputs)},
    {{"keep", LIST, CUT, "NAME ...", "These values survive under their names. A name may hold *."},
     add_item, AT(kept)},
    {{"keep_function", LIST, CUT, "NAME ...", "Calls of these functions of the model stay, each as one node."},
     add_item, AT(kept_functions)},
    {{"rename", LIST, CUT, "OLD=NEW ...", "Rename inputs and outputs. Other flags use the old names."},
     add_item, AT(renames)},

    {{"target", VALUE, TARGET, "NAME", "Write for a built-in target, or for the one that a .json file describes. "
      "Other flags override it."}, set_target},
    {{"list_targets", SWITCH, TARGET, "", "List the built-in targets.", true}},
    {{"show_target", VALUE, TARGET, "NAME", "Print a target as a file to start from.", true}},
    {{"target_opset", VALUE, TARGET, "N",
      "Convert to this opset, up or down, or to the latest."}, set_target_opset},
    {{"allow_op", LIST, TARGET, "OP ...", "The target has only these operators."}, add_item, AT(allowed_ops)},
    {{"forbid_op", LIST, TARGET, "OP ...", "The target lacks these operators. "
      "Lower them to others, and fail if one stays."}, add_item, AT(forbidden_ops)},

    {{"dtype", VALUE, PRECISION, "TYPE", "Convert to fp16, bf16 or fp32, but for what that would break."}, set_dtype},
    {{"keep_io_types", SWITCH, PRECISION, "", "Inputs and outputs keep their types."}, set_switch, AT(keep_io_types)},
    {{"keep_fp32", LIST, PRECISION, "NAME ...", "These operators, nodes, inputs or outputs stay in float32. "
      "A name may hold *."}, add_item, AT(kept_fp32)},
    {{"sample", LIST, PRECISION, "FILE.npz ...", "Real inputs, an array for each. "
      "--dtype measures on them, and --check runs them."}, add_item, AT(samples)},

    {{"exact", SWITCH, TUNE, "", "Use no rule that reorders or re-rounds run-time arithmetic."}, set_exact},
    {{"aggressive", SWITCH, TUNE, "", "Also use the rules that restructure the graph."}, set_aggressive},
    {{"fold_all", SWITCH, TUNE, "",
      "Lift the limits on growth, and fold quantized weights too."}, set_switch, AT(options.fold_all)},
    {{"no_large_tensor", MAYBE_VALUE, TUNE, "[SIZE]", "Store no result above SIZE (1KB) that is larger than what it "
      "frees. K, M and G are powers of 1024."}, set_cap, AT(options.largest_growing)},
    {{"size_threshold", VALUE, TUNE, "SIZE",
      "Store no result at all above SIZE; 0 is no cap."}, set_size, AT(options.largest_result)},
    {{"skip_optimization", MAYBE_LIST, TUNE, "[RULE ...]",
      "Skip these rules; alone, skip all rules but still fold."}, skip_rules},
    {{"skip_constant_folding", SWITCH, TUNE, "", "Apply the rules only."}, set_switch, AT(options.skipped[PASS_FOLD])},
    {{"skip_shape_inference", SWITCH, TUNE, "",
      "Fold nothing from inferred shapes, and record none."}, set_switch, AT(options.ignore_shapes)},
    {{"mutable_initializer", SWITCH, TUNE, "",
      "An initializer that is listed as an input stays overridable."}, set_switch, AT(options.mutable_initializers)},
    {{"initializers_as_non_constants", SWITCH, TUNE, "", "Fold and rescale no initializer, "
      "so that weights can be swapped by name."}, set_switch, AT(options.opaque_initializers)},
    {{"threads", VALUE, TUNE, "N", "Use N threads (all the cores allowed)."}, set_threads},

    {{"check", MAYBE_VALUE, CHECK, "[N]", "Run both models on N (1) sets of inputs, and fail if they differ or "
      "cannot be run. Needs no runtime."}, set_check},
    {{"test_input_shape", LIST, CHECK, "NAME:SHAPE ...", "Shapes for the check alone."}, add_item, AT(check_inputs)},
    {{"input_data_path", LIST, CHECK, "NAME:FILE.npy ...", "Inputs for the check."}, add_item, AT(check_inputs)},
    {{"input_fill", VALUE, CHECK, "HOW", "Fill the other inputs with random, ones, zeros or arange."}, set_fill},
    {{"check_rtol", VALUE, CHECK, "X", "Relative tolerance (1e-4; 1e-2 with float16)."}, set_tolerance, AT(rtol)},
    {{"check_atol", VALUE, CHECK, "X", "Absolute tolerance (1e-5; 1e-3 with float16)."}, set_tolerance, AT(atol)},
    {{"require_static", SWITCH, CHECK, "",
      "Fail, and say why, if any dimension stays open."}, set_switch, AT(require_static)},

    {{"explain", MAYBE_LIST, LOOK, "[NAME ...]", "Say why nodes stayed, and which flag would free them. "
      "A NAME is an operator, a node or a value, and may hold *."}, set_explain, AT(explained)},
    {{"inspect", SWITCH, LOOK, "", "Describe and compare the models named. Nothing is written.", true}},
    {{"list_values", SWITCH, LOOK, "", "List IN's values with their shapes, to choose where to cut.", true}},
    {{"graph_diff", SWITCH, LOOK, "", "List the nodes removed, added and changed."}, set_switch, AT(graph_diff)},
    {{"verbose", SWITCH, LOOK, "", "Print each rewrite."}, set_switch, AT(verbose)},
    {{"stop_after", VALUE, LOOK, "N", "Stop after N rewrites, to bisect a fault."}, set_stop_after},
    {{"verify_ir", SWITCH, LOOK, "",
      "Test the graph for soundness after each rewrite. Slow."}, set_switch, AT(options.verify)},
    {{"list_rules", SWITCH, LOOK, "", "List the rules, with their levels.", true}},

    {{"output", VALUE, FILES, "OUT", "The same as the second argument.", true}},
    {{"save_as_external_data", SWITCH, FILES, "", "Put the weights in OUT.data. "
      "Automatic past 2 GiB, and where IN has external data."}, set_switch, AT(write.external_data)},
    {{"reuse_external_data", SWITCH, FILES, "", "Leave unchanged weights in IN's data file. "
      "OUT must be in IN's folder."}, set_switch, AT(write.reuse_external_data)},
    {{"record_shapes", VALUE, FILES, "WHICH", "The inferred shapes to write: all (with formulas for open dimensions), "
      "fixed (ranks and fixed lengths; the default) or none."}, set_recording},
    {{"allow_missing_data", SWITCH, FILES, "", "Where IN comes as bytes, without its external data, "
      "pass those tensors on unread."}, set_switch, AT(allow_missing_data)},
    {{"depfile", VALUE, FILES, "FILE", "Write the files that OUT depends on, for Make or Ninja.", true}},
    {{"report", VALUE, FILES, "FILE.json", "Write counts, sizes and the rules that fired.", true}},
    {{"html", VALUE, FILES, "FILE", "Write a page that shows the graph before and after.", true}},
    {{"quiet", SWITCH, FILES, "", "Print only errors, and what other flags ask for.", true}},
    {{"version", SWITCH, FILES, "", "Print the version. Beside a model, -v means --verbose.", true}},
    {{"help", SWITCH, FILES, "", "Print the help; with all after it, every flag.", true}},

    /* Other tools' spellings. */
    {{"overwrite_input_shape", LIST}, add_item, AT(input_shapes)},
    {{"input_shapes", LIST}, add_item, AT(input_shapes)},
    {{"override_input_shapes", LIST}, add_item, AT(input_shapes)},
    {{"dynamic_input_shape", SWITCH}, set_switch, AT(dynamic_input_shape)},
    {{"fold_size_threshold", VALUE}, set_size, AT(options.largest_result)},
    {{"external_data_threshold", VALUE}, set_cap, AT(write.external_above)},
    {{"skip_optimizer", MAYBE_LIST}, skip_rules},
    {{"skip_optimizations", LIST}, skip_rules},
    {{"skip_fusion_patterns", LIST}, skip_rules},
    {{"skip_fuse_bn", SWITCH}, skip_fuse_bn},
    {{"no_shape_infer", SWITCH}, set_switch, AT(options.ignore_shapes)},
    {{"no_fold_shapes", SWITCH}, set_switch, AT(options.ignore_shapes)},
    {{"model_check", SWITCH}, set_check},
    {{"model_check_inputs", LIST}, add_item, AT(check_inputs)},
    {{"fp16_quantize", SWITCH}, set_fp16_quantize, AT(keep_io_types)},
    {{"bf16_quantize", SWITCH}, set_bf16_quantize, AT(keep_io_types)},
    {{"list_default_optimizers", SWITCH, .command_only = true}},
    {{"list_other_optimizers", SWITCH, .command_only = true}},

    /* What these ask for is the default. */
    {{"fold_constants", SWITCH}, accept},
    {{"fold_constant", SWITCH}, accept},
    {{"cleanup", SWITCH}, accept},
    {{"toposort", SWITCH}, accept},
    {{"include_subgraph", SWITCH}, accept},
    {{"inline_functions", SWITCH}, accept},
    {{"enable_fuse_bn", SWITCH}, accept},
    {{"skip_schema_import", SWITCH}, accept},
    {{"no_certify", SWITCH}, accept},

    /* These choose the runtime that folds, and we need none. */
    {{"providers", MAYBE_LIST}, accept},
    {{"cuda", SWITCH}, accept},

    {{"custom_lib", MAYBE_VALUE}, refuse},
    {{"enable_onnxruntime_optimization", SWITCH}, refuse},
    {{"enable_optimization", MAYBE_LIST}, refuse},
    {{"profile", MAYBE_VALUE}, refuse},
    {{"ort_profile", MAYBE_VALUE}, refuse},
    {{"merge_ort_profile", SWITCH}, refuse},
    {{"node_reduction_plot", MAYBE_VALUE}, refuse},
    {{"certify", SWITCH}, refuse},
    {{"dump_to_disk", SWITCH}, refuse},
};
/* clang-format on */

const onnxfold_option *option_at(size_t index)
{
    return index < (size_t)COUNT_OF(options) ? &options[index].shown : NULL;
}

Settings default_settings(void)
{
    return (Settings){.options.level = LEVEL_DEFAULT, .rtol = -1, .atol = -1};
}

static const char *flag_of(Arena *arena, const char *key)
{
    char *flag = arena_format(arena, "--%s", key);
    for (char *at = flag; (at = strchr(at, '_'));)
        *at = '-';
    return flag;
}

static const Option *find_option(const Setting *setting, const char *key)
{
    static const char *const onnxsims_converters[] = {"quantize", "calibration", "fp8_", "mlir", "coreml", "tflite"};
    for (int i = 0; i < COUNT_OF(options); i++)
        if (strcmp(options[i].shown.key, key) == 0)
            return &options[i];
    for (int i = 0; i < COUNT_OF(onnxsims_converters); i++)
        if (strstr(key, onnxsims_converters[i]))
            refuse(setting);
    Names flags = {0};
    for (int i = 0; i < COUNT_OF(options); i++)
        if (options[i].set != refuse)
            VEC_PUSH(setting->arena, &flags, flag_of(setting->arena, options[i].shown.key));
    env_fail(setting->arena->env, STATUS_BAD_ARGUMENT, "there is no option %s%s", setting->flag,
             suggest_names(setting->arena, setting->flag, flags));
}

/* "input_shape" for that, "input-shape" or "--input-shape". */
static const char *plain_key(Arena *arena, const char *key)
{
    char *plain = arena_format(arena, "%s", strncmp(key, "--", 2) == 0 ? key + 2 : key);
    for (char *at = plain; (at = strchr(at, '-'));)
        *at = '_';
    return plain;
}

void settings_set(Arena *arena, Settings *settings, const char *key, const char *value)
{
    key = plain_key(arena, key);
    Setting setting = {arena, settings, NULL, flag_of(arena, key), value, true};
    const Option *option = find_option(&setting, key);
    onnxfold_option_kind kind = option->shown.kind;
    if (option->shown.command_only)
        env_fail(arena->env, STATUS_BAD_ARGUMENT, "%s is an option of the command alone", setting.flag);
    if (kind == VALUE || kind == LIST) {
        if (!value || !*value)
            env_fail(arena->env, STATUS_BAD_ARGUMENT, "%s needs a value", setting.flag);
    } else if (value && (strcasecmp(value, "true") == 0 || strcasecmp(value, "false") == 0)) {
        setting.on = strcasecmp(value, "true") == 0;
        setting.value = NULL;
    } else if (value && kind == SWITCH) {
        setting.on = strcmp(value, "1") == 0;
        if (!setting.on && strcmp(value, "0") != 0)
            reject(&setting, "true, false or nothing");
        setting.value = NULL;
    }
    setting.field = (char *)settings + option->field;
    option->set(&setting);
    settings->write.recorded_shapes_only = settings->options.ignore_shapes;
}
