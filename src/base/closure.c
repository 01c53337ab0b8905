/* A minimum cut. Gains flow along requirements to pay for costs; a gain that is left over is chosen, with all that it
 * can reach. */
#include "src/base/closure.h"

#include "src/base/checked.h"

typedef struct Edge Edge;
struct Edge {
    ClosureItem *to;
    int64_t room;
    Edge *next, *reverse;
};

struct ClosureItem {
    int64_t gain; /* that has not flowed away; or the cost that is not yet paid */
    Edge *edges;
    bool chosen;
    size_t search;       /* the last that reached it */
    Edge *way_back;      /* in that search */
    ClosureItem *behind; /* in its queue */
};

ClosureItem *closure_add(Closure *closure, int64_t gain)
{
    ClosureItem *item = NEW(closure->arena, ClosureItem, 1);
    item->gain = gain;
    VEC_PUSH(closure->arena, &closure->items, item);
    return item;
}

void closure_require(Closure *closure, ClosureItem *item, ClosureItem *required)
{
    Edge *pair = NEW(closure->arena, Edge, 2);
    pair[0] = (Edge){required, INT64_MAX, item->edges, &pair[1]};
    pair[1] = (Edge){item, 0, required->edges, &pair[0]};
    item->edges = &pair[0];
    required->edges = &pair[1];
}

/* If there is none, all that it reached are chosen, and no later search need enter them. */
static ClosureItem *nearest_cost(Closure *closure, ClosureItem *start)
{
    ClosureItem *last = start;
    start->search = ++closure->searches;
    start->behind = NULL;
    for (ClosureItem *item = start; item; item = item->behind) {
        if (item->gain < 0)
            return item;
        for (const Edge *edge = item->edges; edge; edge = edge->next) {
            if (edge->room == 0 || edge->to->chosen || edge->to->search == start->search)
                continue;
            last = last->behind = edge->to;
            last->search = start->search;
            last->way_back = edge->reverse;
            last->behind = NULL;
        }
    }
    for (ClosureItem *item = start; item; item = item->behind)
        item->chosen = true;
    return NULL;
}

static void pay(ClosureItem *payer, ClosureItem *cost)
{
    int64_t amount = min_int(payer->gain, -cost->gain);
    for (const ClosureItem *item = cost; item != payer; item = item->way_back->to)
        amount = min_int(amount, item->way_back->reverse->room);
    for (const ClosureItem *item = cost; item != payer; item = item->way_back->to) {
        item->way_back->reverse->room -= amount;
        item->way_back->room += amount;
    }
    payer->gain -= amount;
    cost->gain += amount;
}

int64_t closure_solve(Closure *closure)
{
    int64_t total = 0;
    for (size_t i = 0; i < closure->items.count; i++) {
        ClosureItem *item = closure->items.at[i], *cost;
        while (item->gain > 0 && !item->chosen && (cost = nearest_cost(closure, item)))
            pay(item, cost);
        total += max_int(item->gain, 0);
    }
    return total;
}

bool is_chosen(const ClosureItem *item)
{
    return item->chosen;
}
