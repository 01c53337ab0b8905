/* Chooses the layout of a whole region, so that the fewest Transposes are left around and within it.
 *
 * From one Transpose, each tensor that can be reached gets a second, turned layout, and each node between them may work
 * in either. A tensor costs a node if both are wanted, so the best choice is a minimum cut.
 * Measure: the number of nodes, then of Transposes that move elements. */
#include "passes/match/frame.h"
#include "passes/match/match.h"
#include "src/base/closure.h"

#include <stdlib.h>

enum { MAX_MEMBERS = 1 << 12, MAX_LAYOUT_RANK = 16, VIEW_COST = 1 << 16, TRANSPOSE_COST = VIEW_COST + 1 };
#define PROHIBITIVE ((int64_t)1 << 40)

/* A tensor of the region. */
typedef struct Link {
    Value *value;
    Ints order;    /* that turns it */
    Value *turned; /* once it is emitted */
} Link;

typedef struct Member {
    Node *node;
    Frame frame;
    Ints order;
    ClosureItem *turns;
} Member;

typedef struct Layout {
    Rewriter *rw;
    bool (*admits)(const Node *node);
    Node *seed;
    bool from_result; /* of the seed, and not from its input */
    VEC(Link *) links;
    VEC(Member *) members;
    Table known; /* the link of a value, and the member of a node */
    Closure choice;
    Replacements replacements;
} Layout;

static bool is_idle(Ints order)
{
    for (int i = 0; i < order.count; i++)
        if (order.at[i] != i)
            return false;
    return true;
}

static bool is_ours(const Layout *layout, const Node *node)
{
    if (!node || node->state != NODE_INFERRED || node->stale || node->graph != layout->seed->graph ||
        node->input_count > MAX_SIBLINGS || node->output_count > MAX_SIBLINGS)
        return false;
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]->pinned)
            return false;
    return true;
}

/* ---- Converters: Transposes and views at the region's edge, which can take or give either layout ---- */

static bool differ_only_in_ones(const Fact *a, const Fact *b)
{
    for (int i = 0, j = 0; fact_has_rank(a) && fact_has_rank(b); i++, j++) {
        while (i < a->rank && dim_is(a->dims[i], 1))
            i++;
        while (j < b->rank && dim_is(b->dims[j], 1))
            j++;
        if (i == a->rank || j == b->rank || !dim_same(a->dims[i], b->dims[j]))
            return i == a->rank && j == b->rank;
    }
    return false;
}

static bool is_converter(const Layout *layout, const Link *link, const Node *node)
{
    if (!is_ours(layout, node) || address_get(&layout->known, node) || !(is_transpose(node) || is_view(node)))
        return false;
    const Value *from = node_input(node, 0), *to = node->outputs[0];
    if ((link->value != from && link->value != to) || address_get(&layout->known, link->value == from ? to : from))
        return false;
    return is_transpose(node)
               ? from->fact.rank == to->fact.rank
               : moves_only_ones(&link->value->fact, link->order) && differ_only_in_ones(&from->fact, &to->fact);
}

/* What a Transpose becomes when the link, which is its input or its result, is turned. */
static Ints converted_order(const Layout *layout, const Link *link, const Node *transpose)
{
    Arena *arena = layout->rw->arena;
    Ints own = NO_INTS;
    transpose_order(layout->rw, transpose, &own);
    return link->value->producer == transpose ? permute_ints(arena, own, link->order)
                                              : permute_ints(arena, inverse_order(arena, link->order), own);
}

static Dims turned_dims(const Layout *layout, const Link *link)
{
    return permute_dims(layout->rw->arena, fact_dims(&link->value->fact), link->order);
}

/* Whether the converter's other end is the turned link itself. */
static bool cancels(const Layout *layout, const Link *link, const Node *converter)
{
    const Value *other = link->value->producer == converter ? node_input(converter, 0) : converter->outputs[0];
    return is_transpose(converter) ? is_idle(converted_order(layout, link, converter))
                                   : dims_same(fact_dims(&other->fact), turned_dims(layout, link));
}

/* ---- Gathering the region ---- */

/* One number reads the same in any layout. */
static bool has_layout(const Value *value)
{
    return value && !dim_is(fact_count(&value->fact), 1);
}

/* A member's operands and then its results, by number. NULL for one that is the same in both layouts or is a stored
 * constant, which is turned for nothing. */
static Value *end_of(const Layout *layout, const Member *member, int index, Ints *order)
{
    const Frame *frame = &member->frame;
    bool is_operand = index < frame->operands;
    Value *value = is_operand ? node_input(member->node, index) : member->node->outputs[index - frame->operands];
    *order = order_without(layout->rw->arena, member->order, is_operand ? frame->operands_lack : frame->results_lack);
    return has_layout(value) && !is_idle(*order) && !can_remake(layout->rw, value) ? value : NULL;
}

static int count_ends(const Member *member)
{
    return member->frame.operands + member->node->output_count;
}

static void add_link(Layout *layout, Value *value, Ints order)
{
    if (!value || address_get(&layout->known, value))
        return;
    Link *link = COPY(layout->rw->arena, Link, (&(Link){value, order}), 1);
    *address_slot(&layout->known, value) = link;
    VEC_PUSH(layout->rw->arena, &layout->links, link);
}

/* Where the link lacks some of the frame's axes, the seed's order is the likeliest to meet other Transposes. */
static Ints frame_order(const Layout *layout, const Link *link, Ints lacking)
{
    Arena *arena = layout->rw->arena;
    Ints first = layout->links.at[0]->order;
    return first.count == link->order.count + lacking.count &&
                   ints_equal(order_without(arena, first, lacking), link->order)
               ? first
               : order_with(arena, link->order, lacking);
}

static bool fits(const Layout *layout, const Member *member)
{
    Ints order;
    for (int i = 0; i < count_ends(member); i++) {
        const Value *value = end_of(layout, member, i, &order);
        const Link *link = value ? address_get(&layout->known, value) : NULL;
        if (value && (value->fact.rank != order.count || value->kind == VALUE_CONSTANT ||
                      value->use_count > MAX_SIBLINGS || (link && !ints_equal(link->order, order))))
            return false;
    }
    return suits_order(member->node, member->order);
}

static void try_member(Layout *layout, const Link *link, Node *node)
{
    Member member = {node};
    if (layout->members.count == MAX_MEMBERS || !is_ours(layout, node) || address_get(&layout->known, node) ||
        !layout->admits(node) || (is_view(node) && moves_only_ones(&link->value->fact, link->order)) ||
        !frame_of(layout->rw, node, &member.frame) || member.frame.rank > MAX_LAYOUT_RANK)
        return;
    Ints lacking = link->value->producer == node ? member.frame.results_lack : member.frame.operands_lack;
    if (link->order.count + lacking.count != member.frame.rank)
        return;
    member.order = frame_order(layout, link, lacking);
    if (!fits(layout, &member))
        return;
    member.turns = closure_add(&layout->choice, 0);
    Member *joined = COPY(layout->rw->arena, Member, &member, 1);
    *address_slot(&layout->known, node) = joined;
    VEC_PUSH(layout->rw->arena, &layout->members, joined);
    Ints order;
    for (int i = 0; i < count_ends(joined); i++) {
        Value *value = end_of(layout, joined, i, &order);
        add_link(layout, value, order);
    }
}

/* Many Transposes lead to the same region. It is the job of the first that reads it, or else the first that feeds it.
 */
static bool has_precedence(const Layout *layout, const Link *link, const Node *node)
{
    if (!is_transpose(node) || node == layout->seed || !is_converter(layout, link, node) ||
        !cancels(layout, link, node))
        return false;
    bool feeds = link->value->producer == node;
    return feeds == layout->from_result ? node->order < layout->seed->order : !feeds;
}

/* False if it is another's job. */
static bool gather_region(Layout *layout)
{
    for (size_t i = 0; i < layout->links.count; i++) {
        const Link *link = layout->links.at[i];
        if (has_precedence(layout, link, link->value->producer))
            return false;
        try_member(layout, link, link->value->producer);
        FOR_EACH_USE (use, link->value) {
            if (has_precedence(layout, link, use->user))
                return false;
            try_member(layout, link, use->user);
        }
    }
    return layout->members.count > 0;
}

/* ---- Choosing ---- */

/* The member that has this use as an operand, or that makes the link if `use` is NULL. */
static const Member *member_at(const Layout *layout, const Link *link, const Use *use)
{
    const Node *node = use ? use->user : link->value->producer;
    const Member *member = node ? address_get(&layout->known, node) : NULL;
    Ints order;
    for (int i = 0; member && i < count_ends(member); i++)
        if (end_of(layout, member, i, &order) == link->value && (!use || use_index(use) < member->frame.operands))
            return member;
    return NULL;
}

/* The nodes that make and read a link. */
typedef struct Parties {
    VEC(const Member *) members;
    bool needs_plain, needs_turned; /* whatever the members do */
    bool is_quantized;
} Parties;

static void add_party(const Layout *layout, const Link *link, const Use *use, Parties *parties)
{
    const Node *node = use ? use->user : link->value->producer;
    const Member *member = member_at(layout, link, use);
    parties->is_quantized |= node && (node->kind == OP_QUANTIZE_LINEAR || node->kind == OP_DEQUANTIZE_LINEAR);
    if (member)
        VEC_PUSH(layout->rw->arena, &parties->members, member);
    else if (!is_converter(layout, link, node))
        parties->needs_plain = true;
    else if (use && cancels(layout, link, node))
        parties->needs_turned = true;
}

static Parties parties_to(const Layout *layout, const Link *link)
{
    Parties parties = {0};
    add_party(layout, link, NULL, &parties);
    FOR_EACH_USE (use, link->value)
        add_party(layout, link, use, &parties);
    return parties;
}

/* The plain layout is saved if all the members turn, and the turned one is paid for if any does. */
static void weigh(Layout *layout, const Parties *parties, int64_t plain_cost, int64_t turned_cost)
{
    ClosureItem *all = closure_add(&layout->choice, parties->needs_plain ? 0 : plain_cost);
    ClosureItem *any = closure_add(&layout->choice, -turned_cost);
    for (size_t i = 0; i < parties->members.count; i++) {
        closure_require(&layout->choice, all, parties->members.at[i]->turns);
        closure_require(&layout->choice, parties->members.at[i]->turns, any);
    }
}

static int64_t cost_of_order(const Fact *fact, Ints order)
{
    return is_idle(order) ? 0 : moves_only_ones(fact, order) ? VIEW_COST : TRANSPOSE_COST;
}

static void weigh_link(Layout *layout, const Link *link)
{
    Parties parties = parties_to(layout, link);
    const Node *maker = link->value->producer;
    int64_t plain_cost = cost_of_order(&link->value->fact, link->order), turned_cost = plain_cost;
    if (parties.members.count == 0)
        return;
    if (is_converter(layout, link, maker) && is_transpose(maker)) {
        Ints own = NO_INTS;
        transpose_order(layout->rw, maker, &own);
        plain_cost = cost_of_order(&node_input(maker, 0)->fact, own);
        turned_cost = cost_of_order(&node_input(maker, 0)->fact, converted_order(layout, link, maker));
    } else if (is_converter(layout, link, maker) && cancels(layout, link, maker)) {
        turned_cost = 0;
    }
    weigh(layout, &parties, plain_cost, parties.needs_turned ? 0 : turned_cost);
    /* Runtimes look for quantizers right beside the nodes that they wrap, so no Transpose may come between. */
    if (parties.is_quantized)
        weigh(layout, &parties, PROHIBITIVE, PROHIBITIVE);
}

/* ---- Rebuilding ---- */

static Value *emit_turn(Rewriter *rw, Value *value, Ints order)
{
    Value *view = value && moves_only_ones(&value->fact, order) && !is_idle(order)
                      ? emit_view(rw, value, permute_dims(rw->arena, fact_dims(&value->fact), order))
                      : NULL;
    return view ? view : emit_transpose(rw, value, order);
}

/* A link that no turned member makes, in the turned layout, as early as it can be had. */
static Value *emit_turned(Layout *layout, const Link *link)
{
    Rewriter *rw = layout->rw;
    Node *maker = link->value->producer;
    Graph *graph = layout->seed->graph;
    rw->origin = layout->seed;
    rw->before = maker && maker->graph == graph ? maker->next : graph->first;
    if (!maker || !is_converter(layout, link, maker))
        return emit_turn(rw, link->value, link->order);
    rw->origin = maker;
    return is_transpose(maker) ? emit_turn(rw, node_input(maker, 0), converted_order(layout, link, maker))
                               : emit_view(rw, node_input(maker, 0), turned_dims(layout, link));
}

static Value *turned_operand(Layout *layout, const Member *member, int index)
{
    Rewriter *rw = layout->rw;
    Ints order;
    const Value *linked = end_of(layout, member, index, &order);
    Value *operand = node_input(member->node, index);
    Link *link = linked ? address_get(&layout->known, linked) : NULL;
    if (link)
        return link->turned = link->turned ? link->turned : emit_turned(layout, link);
    if (!has_layout(operand) || is_idle(order))
        return operand ? operand : OMITTED;
    rw->before = member->node;
    return linked
               ? NULL
               : emit_transpose(rw,
                                emit_unsqueeze(rw, operand, ints_range(rw->arena, 0, order.count - operand->fact.rank)),
                                order);
}

static bool replace(Layout *layout, Value *old, Value *new)
{
    VEC_PUSH(layout->rw->arena, &layout->replacements, ((Replacement){old, new}));
    return new != NULL;
}

static bool emit_member(Layout *layout, const Member *member)
{
    Rewriter *rw = layout->rw;
    Value **inputs = inputs_of(rw, member->node);
    for (int i = 0; i < member->frame.operands; i++)
        inputs[i] = turned_operand(layout, member, i);
    rw->origin = rw->before = member->node;
    const Node *turned = emit_in_order(rw, member->node, &member->frame, member->order, inputs);
    for (int i = 0; turned && i < turned->output_count; i++) {
        Ints order;
        const Value *linked = end_of(layout, member, member->frame.operands + i, &order);
        if (linked)
            ((Link *)address_get(&layout->known, linked))->turned = turned->outputs[i];
        else
            replace(layout, member->node->outputs[i], turned->outputs[i]);
    }
    return turned != NULL;
}

/* Serves those readers of a turned link that are not turned themselves. */
static bool reconnect(Layout *layout, const Link *link, const Parties *parties, Node *const *converters)
{
    Rewriter *rw = layout->rw;
    const Member *maker = member_at(layout, link, NULL);
    bool stays = parties->needs_plain, made_turned = maker && is_chosen(maker->turns);
    for (size_t i = 0; i < parties->members.count; i++)
        stays |= !is_chosen(parties->members.at[i]->turns);
    for (; *converters; converters++) {
        Node *reader = *converters;
        if (stays && !made_turned && !cancels(layout, link, reader))
            continue;
        rw->origin = rw->before = reader;
        if (!replace(layout, reader->outputs[0],
                     is_transpose(reader) ? emit_turn(rw, link->turned, converted_order(layout, link, reader))
                                          : emit_view(rw, link->turned, fact_dims(&reader->outputs[0]->fact))))
            return false;
    }
    if (!stays || !made_turned)
        return true;
    rw->origin = layout->seed;
    rw->before = maker->node;
    return replace(layout, link->value, emit_turn(rw, link->turned, inverse_order(rw->arena, link->order)));
}

/* The list ends in NULL. */
static Node **converters_reading(const Layout *layout, const Link *link)
{
    Node **readers = NEW(layout->rw->arena, Node *, link->value->use_count + 1), **next = readers;
    FOR_EACH_USE (use, link->value)
        if (is_converter(layout, link, use->user))
            *next++ = use->user;
    return readers;
}

static int by_order(const void *a, const void *b)
{
    return (*(Member *const *)a)->node->order < (*(Member *const *)b)->node->order ? -1 : 1;
}

static bool rebuild(Layout *layout)
{
    /* What is emitted reads the links too, so their readers are noted first. */
    Parties *parties = NEW(layout->rw->arena, Parties, layout->links.count);
    Node ***converters = NEW(layout->rw->arena, Node **, layout->links.count);
    for (size_t i = 0; i < layout->links.count; i++) {
        parties[i] = parties_to(layout, layout->links.at[i]);
        converters[i] = converters_reading(layout, layout->links.at[i]);
    }
    qsort(layout->members.at, layout->members.count, sizeof(Member *), by_order);
    for (size_t i = 0; i < layout->members.count; i++)
        if (is_chosen(layout->members.at[i]->turns) && !emit_member(layout, layout->members.at[i]))
            return false;
    for (size_t i = 0; i < layout->links.count; i++)
        if (layout->links.at[i]->turned && !reconnect(layout, layout->links.at[i], &parties[i], converters[i]))
            return false;
    return rewrite_values(layout->rw, layout->replacements);
}

/* The region that a Transpose reads, or the one that it feeds. */
static bool choose_layout(Rewriter *rw, Node *transpose, bool from_result, bool (*admits)(const Node *))
{
    Layout layout = {rw, admits, transpose, from_result, .known = {rw->arena}, .choice = {rw->arena}};
    Value *start = from_result ? transpose->outputs[0] : node_input(transpose, 0);
    Ints order;
    if (!transpose_order(rw, transpose, &order) || is_idle(order) || start->fact.rank != order.count ||
        start->use_count > MAX_SIBLINGS || !has_layout(start) || start->kind == VALUE_CONSTANT)
        return false;
    add_link(&layout, start, from_result ? inverse_order(rw->arena, order) : order);
    if (!gather_region(&layout))
        return false;
    for (size_t i = 0; i < layout.links.count; i++)
        weigh_link(&layout, layout.links.at[i]);
    return closure_solve(&layout.choice) > 0 && rebuild(&layout);
}

/* ---- The rules differ in what they admit, since an early change of layout would hide other rules' patterns. ---- */

static bool is_elementwise_or_along_one_axis(const Node *node)
{
    return is_pointwise(node) || node->kind == OP_CONCAT || node->kind == OP_SOFTMAX || node->kind == OP_LOG_SOFTMAX;
}

static bool is_exact(const Node *node)
{
    return !rounds_by_layout(node);
}

static bool is_exact_or_insensitive(const Node *node)
{
    return is_exact(node) || !node->sensitivity;
}

/* Transpose(Relu(Transpose(x))) => Relu(x) */
static bool cancel_transposes(Rewriter *rw, Node *node)
{
    return choose_layout(rw, node, false, is_elementwise_or_along_one_axis);
}

/* Transpose(a) + Transpose(b) => Transpose(a + b) */
static bool share_transpose(Rewriter *rw, Node *node)
{
    return choose_layout(rw, node, true, is_elementwise_or_along_one_axis);
}

/* Transpose(Pad(Transpose(x))) => Pad(x), on other axes */
static bool propagate_layout(Rewriter *rw, Node *node)
{
    return choose_layout(rw, node, false, is_exact) || choose_layout(rw, node, true, is_exact);
}

/* Transpose(Norm(Transpose(x))) => the norm along other axes, where it is spelled out */
static bool cancel_transposes_across_sums(Rewriter *rw, Node *node)
{
    return choose_layout(rw, node, false, is_exact_or_insensitive) ||
           choose_layout(rw, node, true, is_exact_or_insensitive);
}

const Rule layout_rules[] = {
    {"cancel-transposes", LEVEL_EXACT, STAGE_FUSE, ON(OP_TRANSPOSE), cancel_transposes,
     "Transposes cancel across elementwise operators, Concat and Softmax."},
    {"share-transpose", LEVEL_EXACT, STAGE_FUSE, ON(OP_TRANSPOSE), share_transpose,
     "Transpose(a) + Transpose(b) => Transpose(a + b)"},
    {"propagate-layout", LEVEL_EXACT, STAGE_FINISH, ON(OP_TRANSPOSE), propagate_layout,
     "A region takes the layout that leaves the fewest Transposes, across Pad, Slice, Split, Gather, Tile, Resize, "
     "ArgMax, TopK, quantization and views that add or drop ones."},
    {"cancel-transposes-across-sums", LEVEL_DEFAULT, STAGE_FINISH, ON(OP_TRANSPOSE), cancel_transposes_across_sums,
     "The same across reductions and interpolation, as around a spelled-out norm of the channels."},
    {0},
};
