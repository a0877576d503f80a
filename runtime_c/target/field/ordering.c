/* An order of elimination that keeps the Cholesky factor sparse, and where the factor's entries then lie (Davis 2006). */
#include <string.h>

#include "target/field/b2c_field.h"

enum {
    HUB = 4,       /* times the median number of neighbours, from which a vertex goes last */
    SMALL_PART = 6 /* that is not dissected */
};

typedef struct {
    b2c_lists neighbours;
    int size;
    b2c_arena *scratch;
} network;

static int degree_of(const network *net, int vertex) {
    return net->neighbours.start[vertex + 1] - net->neighbours.start[vertex];
}

/* Fewest neighbours first, which suits nested and crossed effects. */
static int *order_by_degree(const network *net) {
    int *degrees = B2C_NEW(net->scratch, int, net->size);
    for (int vertex = 0; vertex < net->size; vertex++) degrees[vertex] = degree_of(net, vertex);
    return b2c_order_by_key(net->scratch, degrees, net->size);
}

typedef struct {
    const network *net;
    int *order, left;                     /* it is filled from its end */
    int *queue, *level, *visit_of, visit; /* a vertex that has its place is visited for ever */
} dissector;

/* Breadth first, through the vertices that have no place yet. Returns how many it reaches. */
static int search_from(dissector *d, int root) {
    const b2c_lists *lists = &d->net->neighbours;
    int count = 1;
    d->visit_of[d->queue[0] = root] = ++d->visit, d->level[root] = 0;
    for (int head = 0; head < count; head++)
        for (int vertex = d->queue[head], k = lists->start[vertex]; k < lists->start[vertex + 1]; k++) {
            const int next = lists->items[k];
            if (d->visit_of[next] >= d->visit) continue;
            d->visit_of[d->queue[count++] = next] = d->visit, d->level[next] = d->level[vertex] + 1;
        }
    return count;
}

static void give_place(dissector *d, int vertex) { d->visit_of[d->order[--d->left] = vertex] = INT32_MAX; }

/* Nested dissection, which suits series and maps: the middle level of a search from a far vertex cuts a part in two,
 * and comes after both halves (George and Liu 1978). */
static int *order_by_dissection(const network *net, const int *by_degree) {
    int *numbers = B2C_NEW(net->scratch, int, 4 * (size_t)net->size);
    dissector d = {net, numbers, net->size, numbers + net->size, numbers + 2 * net->size, numbers + 3 * net->size, 0};
    const int typical = degree_of(net, by_degree[net->size / 2]);
    while (d.left && degree_of(net, by_degree[d.left - 1]) > HUB * typical) give_place(&d, by_degree[d.left - 1]);
    for (int root = 0; root < net->size; root++)
        while (d.visit_of[root] != INT32_MAX) {
            const int count = search_from(&d, d.queue[search_from(&d, root) - 1]), middle = d.level[d.queue[count / 2]];
            for (int k = 0; k < count; k++)
                if (count <= SMALL_PART || d.level[d.queue[k]] == middle) give_place(&d, d.queue[k]);
        }
    return d.order;
}

static int *inverse_of(const network *net, const int *order) {
    int *rank = B2C_NEW(net->scratch, int, net->size);
    for (int k = 0; k < net->size; k++) rank[order[k]] = k;
    return rank;
}

/* Visit each row of the factor, by climbing the elimination tree from the row's entries in the matrix. It counts the
 * entries of each column, or lists them too if the plan is given. Returns the work of factorising. */
static double trace_factor(const network *net, const int *order, int *counts, b2c_field_plan *plan, double most_work) {
    const b2c_lists *lists = &net->neighbours;
    int *rank = inverse_of(net, order), *parent = b2c_filled(net->scratch, (size_t)net->size, -1);
    int *last_row = B2C_NEW(net->scratch, int, net->size), updates = 0;
    double work = 0;
    for (int row = 0; row < net->size && work <= most_work; row++) {
        last_row[row] = row, counts[row] = 1, work += 40;
        if (plan) plan->factor.items[plan->factor.start[row]] = row;
        for (int k = lists->start[order[row]]; k < lists->start[order[row] + 1]; k++)
            for (int column = rank[lists->items[k]]; column < row && last_row[column] != row; column = parent[column]) {
                if (plan) plan->factor.items[plan->factor.start[column] + counts[column]] = row;
                if (plan) plan->updates.items[updates++] = column;
                if (parent[column] < 0) parent[column] = row;
                last_row[column] = row, work += 10 + 1.5 * counts[column]++;
            }
        if (plan) plan->updates.start[row + 1] = updates;
    }
    return work;
}

static void list_precision(const network *net, const int *order, b2c_field_plan *plan, b2c_arena *arena) {
    const b2c_lists *lists = &net->neighbours;
    const int entries = net->size + lists->start[net->size] / 2;
    int *is_linked_to = b2c_filled(net->scratch, (size_t)net->size, -1), count = 0;
    plan->precision = (b2c_lists){B2C_NEW(arena, int, net->size + 1), B2C_NEW(arena, int, entries)};
    plan->place = B2C_NEW(arena, int, entries);
    for (int column = 0; column < net->size; plan->precision.start[++column] = count) {
        is_linked_to[order[column]] = column;
        for (int k = lists->start[order[column]]; k < lists->start[order[column] + 1]; k++)
            is_linked_to[lists->items[k]] = column;
        for (int at = plan->factor.start[column]; at < plan->factor.start[column + 1]; at++)
            if (is_linked_to[order[plan->factor.items[at]]] == column)
                plan->precision.items[count] = plan->factor.items[at], plan->place[count++] = at;
    }
}

/* An entry is read from the change in its column's gradient as its row is nudged, so no other neighbour of that column
 * may have the row's colour (compare Coleman and Moré 1984). The last vertices choose first. */
static void choose_colours(const network *net, const int *order, b2c_field_plan *plan, b2c_arena *arena) {
    const b2c_lists *lists = &net->neighbours, *entries = &plan->precision;
    int *rank = inverse_of(net, order), *barred_for = b2c_filled(net->scratch, (size_t)net->size + 1, -1);
    plan->colour = B2C_NEW(arena, int, net->size);
    for (int own = net->size - 1; own >= 0; own--) {
        for (int k = lists->start[order[own]] - 1; k < lists->start[order[own] + 1]; k++) {
            const int column = k < lists->start[order[own]] ? own : rank[lists->items[k]];
            for (int at = entries->start[column + 1] - 1; at >= entries->start[column] && entries->items[at] > own;
                 at--)
                barred_for[plan->colour[entries->items[at]]] = own;
        }
        while (barred_for[plan->colour[own]] == own) plan->colour[own]++;
        if (plan->colour[own] == plan->colour_count) plan->colour_count++;
    }
}

int b2c_plan_factor(b2c_field_plan *plan, b2c_arena *arena, b2c_arena *scratch, b2c_lists neighbours,
                    double most_work) {
    const network net = {neighbours, plan->size, scratch};
    int *counts = B2C_NEW(scratch, int, net.size), *by_degree = order_by_degree(&net);
    const double plain_work = trace_factor(&net, by_degree, counts, NULL, most_work);
    const int *dissected = order_by_dissection(&net, by_degree);
    const int *order = trace_factor(&net, dissected, counts, NULL, most_work) < plain_work ? dissected : by_degree;
    if ((plan->factor_work = trace_factor(&net, order, counts, NULL, most_work)) > most_work) return 0;
    int *start = B2C_NEW(arena, int, net.size + 1);
    for (int column = 0; column < net.size; column++) start[column + 1] = start[column] + counts[column];
    plan->factor = (b2c_lists){start, B2C_NEW(arena, int, start[net.size])};
    plan->updates = (b2c_lists){B2C_NEW(arena, int, net.size + 1), B2C_NEW(arena, int, start[net.size])};
    plan->solve_work = 6.0 * net.size + 2.0 * start[net.size];
    trace_factor(&net, order, counts, plan, INFINITY);
    list_precision(&net, order, plan, arena);
    choose_colours(&net, order, plan, arena);
    b2c_permute(scratch, plan->coordinate, order, net.size);
    return 1;
}
