/* The embedder's own operators and its veto: lends its callbacks a call, and takes back what they made of it. */
#include "src/api/call.h"

#include <string.h>

struct Registration {
    const char *domain, *op_type;
    onnxfold_kernel *infer, *compute;
    void *data;
    int64_t first, last; /* versions of the domain */
    onnxfold_destructor *destroy;
    const Registration *earlier;
};

/* The detail of a custom row. */
typedef struct Custom {
    onnxfold_context *context;
    const Registration *registration;
    Site site;
} Custom;

static const Registration *find_registration(const onnxfold_context *context, Site site)
{
    const Registration *found = context->registrations;
    while (found && (strcmp(found->op_type, site.op_type) != 0 || strcmp(found->domain, site.domain) != 0 ||
                     (site.opset && (site.opset < found->first || (found->last && site.opset > found->last)))))
        found = found->earlier;
    return found;
}

static void enrol(onnxfold_context *context, Arena *scratch, void *data)
{
    (void)scratch;
    Arena *arena = context->env->lasting;
    Registration *entry = COPY(arena, Registration, data, 1);
    entry->domain = arena_format(arena, "%s", entry->domain);
    entry->op_type = arena_format(arena, "%s", entry->op_type);
    entry->earlier = context->registrations;
    context->registrations = entry;
}

onnxfold_status onnxfold_register_operator_v2(onnxfold_context *context, const char *domain, const char *op_type,
                                              int64_t first, int64_t last, onnxfold_kernel *infer,
                                              onnxfold_kernel *compute, void *data, onnxfold_destructor *destroy)
{
    Registration entry = {normal_domain(domain), op_type, infer, compute, data, first, last, destroy};
    onnxfold_status status;
    if (!op_type || !infer)
        status = context_fail(context, ONNXFOLD_BAD_ARGUMENT, "the operator's name, or its `infer`, is NULL");
    else if (first < 0 || (last && last < first) || last < 0)
        status = context_fail(context, ONNXFOLD_BAD_ARGUMENT, "the range of versions is empty");
    else
        status = context_attempt(context, enrol, &entry);
    if (status && destroy)
        destroy(data);
    return status;
}

onnxfold_status onnxfold_register_operator(onnxfold_context *context, const char *domain, const char *op_type,
                                           onnxfold_kernel *infer, onnxfold_kernel *compute, void *data)
{
    if (!op_type || !infer)
        return NULL_ARGUMENT(context);
    return onnxfold_register_operator_v2(context, domain, op_type, 0, 0, infer, compute, data, NULL);
}

void destroy_registrations(const onnxfold_context *context)
{
    for (const Registration *entry = context->registrations; entry; entry = entry->earlier)
        if (entry->destroy)
            entry->destroy(entry->data);
}

void onnxfold_on_fold(onnxfold_context *context, onnxfold_fold_callback *callback, void *data)
{
    if (context) {
        context->veto = callback;
        context->veto_data = data;
    }
}

static void lend(onnxfold_call *lent, onnxfold_context *context, Call *call, Phase phase, Site site)
{
    Arena *arena = call->arena;
    *lent = (onnxfold_call){{context, arena}, phase, site, call->attributes, .call = call};
    lent->allocated = NEW(arena, bool, call->output_count);
    for (int i = 0; i < call->input_count; i++) {
        onnxfold_value *input = call->in[i] ? value_handle(&lent->scope, call->in[i]) : NULL;
        if (input && phase == PHASE_COMPUTE)
            input->loaded = call->x[i];
        VEC_PUSH(arena, &lent->inputs, input);
    }
    for (int i = 0; i < call->output_count; i++)
        VEC_PUSH(arena, &lent->outputs, value_handle(&lent->scope, &call->out[i]));
}

/* Now that the callback has returned, what failed inside it can unwind. True if it did its work. */
static bool take_back(const onnxfold_call *lent, onnxfold_status status)
{
    Env *env = lent->scope.arena->env;
    const Site *site = &lent->site;
    const char *reason = lent->phase == PHASE_VETO ? NULL : lent->call->reason.text;
    if (lent->scope.failure || (status != ONNXFOLD_OK && status != ONNXFOLD_DECLINED)) {
        const char *cause = lent->scope.failure ? lent->scope.message : reason ? reason : "its callback failed";
        env_fail(env, (Status)(lent->scope.failure ? lent->scope.failure : status), "%s%s%s: %s", site->op_type,
                 *site->name ? " " : "", site->name, cause);
    }
    if (status == ONNXFOLD_DECLINED && !reason)
        return decline(lent->call, "its custom kernel declined");
    return !reason;
}

static bool infer_custom(Call *call)
{
    const Custom *custom = call->op->detail;
    onnxfold_call lent;
    lend(&lent, custom->context, call, PHASE_INFER, custom->site);
    return take_back(&lent, custom->registration->infer(custom->registration->data, &lent));
}

static bool eval_custom(Call *call)
{
    const Custom *custom = call->op->detail;
    onnxfold_call lent;
    lend(&lent, custom->context, call, PHASE_COMPUTE, custom->site);
    if (!take_back(&lent, custom->registration->compute(custom->registration->data, &lent)))
        return false;
    for (int i = 0; i < call->output_count; i++) {
        if (lent.allocated[i])
            adopt_elements(call->arena->env, call->y[i]);
        else
            call->y[i] = NULL;
    }
    return true;
}

const Operator *registered_operator(onnxfold_context *context, Arena *arena, Site site)
{
    Custom custom = {context, find_registration(context, site), site};
    if (!custom.registration)
        return NULL;
    Operator row = {.infer = infer_custom,
                    .eval = custom.registration->compute ? eval_custom : NULL,
                    .detail = COPY(arena, Custom, &custom, 1)};
    return COPY(arena, Operator, &row, 1);
}

static Site site_of(const Node *node)
{
    const char *domain = normal_domain(node->domain);
    return (Site){domain, node->op_type, node_label(node), opset_version(&node->graph->model->opsets, domain)};
}

static const Operator *operator_of(void *context, Arena *arena, const Node *node)
{
    return registered_operator(context, arena, site_of(node));
}

static bool vetoes(void *data, const Node *node, Call *call)
{
    onnxfold_context *context = data;
    if (!context->veto)
        return false;
    onnxfold_call lent;
    lend(&lent, context, call, PHASE_VETO, site_of(node));
    bool vetoed = context->veto(context->veto_data, &lent);
    take_back(&lent, ONNXFOLD_OK);
    return vetoed;
}

Extensions extensions_of(onnxfold_context *context)
{
    return (Extensions){operator_of, vetoes, context};
}

/* The arguments of a function that a callback calls. */
typedef struct Request {
    onnxfold_call *lent;
    int output, axis, input, input_axis;
    Described described;
    const char *reason;
    void *elements;
} Request;

/* NULL if the node lacks it. */
static Fact *requested_output(const Request *request)
{
    Call *call = request->lent->call;
    if (request->output < 0 || request->input < 0)
        env_fail(call->arena->env, STATUS_BAD_ARGUMENT, "an index is negative");
    return request->output < call->output_count ? &call->out[request->output] : NULL;
}

static const Fact *requested_input(const Request *request)
{
    const Fact *input = input_fact(request->lent->call, request->input);
    return input && input->kind == FACT_TENSOR ? input : NULL;
}

static void declare(void *data)
{
    const Request *request = data;
    Fact *output = requested_output(request);
    if (output)
        *output = described_shape(request->lent->scope.arena, request->described);
}

onnxfold_status onnxfold_call_declare(onnxfold_call *call, int output, onnxfold_type type, int rank,
                                      const int64_t *dims)
{
    return call_step(call, PHASE_INFER, __func__, declare, &(Request){call, output, .described = {type, rank, dims}});
}

static void declare_like(void *data)
{
    const Request *request = data;
    declare(data);
    Fact *output = requested_output(request);
    const Fact *input = requested_input(request);
    if (output && input) {
        ElementType type = output->type ? output->type : input->type;
        *output = fact_without_values(request->lent->scope.arena, input);
        output->type = type;
    }
}

onnxfold_status onnxfold_call_declare_like(onnxfold_call *call, int output, onnxfold_type type, int input)
{
    Request request = {call, output, .input = input, .described = {type, ONNXFOLD_UNKNOWN}};
    return call_step(call, PHASE_INFER, __func__, declare_like, &request);
}

static void copy_dim(void *data)
{
    const Request *request = data;
    Fact *output = requested_output(request);
    const Fact *input = requested_input(request);
    int axis;
    if (!output || !fact_has_rank(output))
        return;
    if (!normalize_axis(request->axis, output->rank, &axis))
        env_fail(request->lent->scope.arena->env, STATUS_BAD_ARGUMENT, "output %d has no axis %d", request->output,
                 request->axis);
    output->dims[axis] = input ? fact_dim(input, request->input_axis) : dim_unknown();
}

onnxfold_status onnxfold_call_copy_dim(onnxfold_call *call, int output, int axis, int input, int input_axis)
{
    return call_step(call, PHASE_INFER, __func__, copy_dim, &(Request){call, output, axis, input, input_axis});
}

/* Earlier folds may rest on the declared shape, so a kernel that departs from it fails the run. */
static Ints shape_to_allocate(Arena *arena, const Request *request, const Fact *declared)
{
    Fact shape = request->described.rank == ONNXFOLD_UNKNOWN ? *declared : described_shape(arena, request->described);
    Ints dims;
    if (!fact_static_dims(arena, &shape, &dims))
        env_fail(arena->env, STATUS_BAD_ARGUMENT, "output %d is allocated without a fixed shape", request->output);
    bool fits = !fact_has_rank(declared) || declared->rank == dims.count;
    for (int axis = 0; fits && axis < declared->rank; axis++)
        fits = dim_equal(declared->dims[axis], shape.dims[axis]) != ANSWER_NO;
    if (!fits)
        env_fail(arena->env, STATUS_BAD_ARGUMENT, "output %d is allocated in another shape than the declared %s",
                 request->output, fact_text(arena, declared));
    return dims;
}

static void allocate(void *data)
{
    Request *request = data;
    Call *call = request->lent->call;
    const Fact *declared = requested_output(request);
    int index = request->output;
    if (!declared || !declared->type) {
        decline(call, "its custom kernel asks for output %d, which is missing or has no declared type", index);
        return;
    }
    if (request->lent->allocated[index])
        env_fail(call->arena->env, STATUS_BAD_ARGUMENT, "output %d is allocated twice", index);
    Ints dims = shape_to_allocate(call->arena, request, declared);
    Tensor *y = call->y[index] ? call->y[index] : allocate_output(call, index, dims);
    if (y) {
        request->elements = memset(y->data, 0, (size_t)y->count * (size_t)element_width(y->type));
        request->lent->allocated[index] = true;
    }
}

void *onnxfold_call_allocate(onnxfold_call *call, int output, int rank, const int64_t *dims)
{
    Request request = {call, output, .described = {.rank = rank, .dims = dims}};
    call_step(call, PHASE_COMPUTE, __func__, allocate, &request);
    return request.elements;
}

static void note_reason(void *data)
{
    const Request *request = data;
    if (request->reason && !request->lent->call->reason.kind)
        decline(request->lent->call, "%s", request->reason);
}

onnxfold_status onnxfold_call_decline(onnxfold_call *call, const char *reason)
{
    Phase phase = call && call->phase == PHASE_COMPUTE ? PHASE_COMPUTE : PHASE_INFER;
    call_step(call, phase, __func__, note_reason, &(Request){call, .reason = reason});
    return ONNXFOLD_DECLINED;
}
