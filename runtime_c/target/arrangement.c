/* The order of a target's coordinates, which gives its metric its shape. */
#include <stdlib.h>

#include "target/b2c_target.h"

enum {
    ALWAYS_DENSE = 32, /* a target this small gets a dense metric throughout */
    MOST_DENSE = 128,  /* beyond this, warm-up has too few draws to fit one */
    FEW_PEERS =
        6, /* a cell with no more, and with more factors, is shared even if the effects below it have more still */
    HYPERPARAMETER_BONUS = 1 << 28,
    WIDELY_SHARED = 3 /* times the factors of a typical coordinate */
};
static const double TOO_DEAR_TO_FIT =
    3e5;                               /* a gradient for which warm-up has too few draws to fit a large dense metric */
static const double DENSE_SHARE = 0.7; /* of a gradient's work, that applying the dense metric may take */

typedef b2c_coordinate coordinate;

static int by_cell(const void *first, const void *second) {
    const coordinate *a = first, *b = second;
    return (a->cell > b->cell) - (a->cell < b->cell);
}

static int by_factor_count(const void *first, const void *second) {
    const coordinate *a = first, *b = second;
    if (a->factor_count == b->factor_count) return by_cell(a, b);
    return (a->factor_count < b->factor_count) - (a->factor_count > b->factor_count);
}

static int by_axis(const void *first, const void *second) {
    const b2c_membership *a = &((const coordinate *)first)->in, *b = &((const coordinate *)second)->in;
    return a->axis != b->axis ? a->axis - b->axis : a->size != b->size ? b->size - a->size : a->group - b->group;
}

/* Sorts the coordinates that follow the shared ones. Returns the size of their largest group. */
static int find_groups(b2c_planner *planner, const b2c_target_plan *plan, coordinate *coordinates) {
    coordinate *others = coordinates + plan->shared_count;
    const int count = plan->size - plan->shared_count;
    b2c_arena *scratch = planner->builder.scratch;
    int *cells = B2C_NEW(scratch, int, count), largest = 0;
    b2c_membership *found = B2C_NEW(scratch, b2c_membership, count);
    qsort(others, (size_t)count, sizeof *others, by_cell);
    for (int j = 0; j < count; j++) cells[j] = others[j].cell;
    if (count)
        b2c_find_groups(planner, cells, count, plan->options & B2C_MARGINALISES ? B2C_MARGINALISED_SITES : 0, found,
                        NULL);
    for (int j = 0; j < count; j++) largest = (others[j].in = found[j]).size > largest ? found[j].size : largest;
    b2c_release(scratch, cells), b2c_release(scratch, found);
    return largest;
}

/* Unless their matrices would cost too much beside the gradient. A cell of too large a group stands alone. */
static void put_in_groups(b2c_target_plan *plan, coordinate *others, int count, double gradient_work) {
    b2c_groups *groups = &plan->groups;
    double work = 0;
    for (int j = 0; j < count; j++) {
        if (others[j].in.size > B2C_LARGEST_GROUP) others[j].in = (b2c_membership){j, 1, 0, 0};
        work += 0.5 * others[j].in.axis;
    }
    if (!work || work > DENSE_SHARE * gradient_work) return;
    qsort(others, (size_t)count, sizeof *others, by_axis);
    groups->start[0] = plan->shared_count;
    for (int j = 0; j < count; j++) groups->start[groups->axes = others[j].in.axis + 1] = plan->shared_count + j + 1;
}

/* Effects are crossed if most are in one large group, and several statements define many of them. */
static void list_kinds(const b2c_graph *graph, b2c_target_plan *plan, const coordinate *coordinates) {
    b2c_groups *groups = &plan->groups;
    int joined = 0;
    if (plan->options & (B2C_AS_FIELD | B2C_RELAXES_COUNTS)) return;
    for (int first = plan->shared_count, end; first < plan->size; first = end) {
        const b2c_statement *statement = b2c_statement_of(graph, b2c_prior_of(graph, coordinates[first].cell));
        int in_large = 0;
        for (end = first;
             end < plan->size && b2c_statement_of(graph, b2c_prior_of(graph, coordinates[end].cell)) == statement;
             end++)
            in_large += coordinates[end].in.size > B2C_LARGEST_GROUP;
        if (in_large < B2C_LANES || statement->distribution->constraint || statement->distribution->is_discrete ||
            statement->flags & B2C_CYCLIC || groups->kind_count == B2C_MOST_KINDS)
            continue;
        groups->kinds[groups->kind_count++] = (b2c_run){first, end - first, 1};
        joined += in_large;
    }
    if (groups->kind_count < 2 || 2 * joined < plan->size - plan->shared_count) groups->kind_count = 0;
}

static int count_above(const coordinate *coordinates, int most, double factors) {
    int count = 0;
    while (count < most && coordinates[count].factor_count > fmin(factors, HYPERPARAMETER_BONUS)) count++;
    return count;
}

/* A dense metric is for the cells that most rows share. If that leaves the others in small groups, or crossed, it is enough.
 * Otherwise it takes as many more as cost little beside the gradient. */
void b2c_arrange_coordinates(b2c_planner *planner, b2c_target_plan *plan, coordinate *coordinates,
                             double gradient_work) {
    const int size = plan->size, by_groups = plan->options & B2C_BY_GROUPS;
    const int affordable = (int)fmin(MOST_DENSE, fmax(ALWAYS_DENSE, sqrt(DENSE_SHARE * gradient_work)));
    const int rows = planner->blanket.factors.count;
    for (coordinate *each = coordinates; each != coordinates + size; each++) {
        if (each->peers > affordable) each->factor_count = 1; /* even if through its mean it enters every row */
        if (each->peers <= FEW_PEERS && each->factor_count > FEW_PEERS) each->factor_count += HYPERPARAMETER_BONUS;
    }
    qsort(coordinates, (size_t)size, sizeof *coordinates, by_factor_count);
    const int many = size <= affordable
                         ? size
                         : count_above(coordinates, affordable,
                                       WIDELY_SHARED * (double)coordinates[(size + affordable) / 2].factor_count);
    const int few = count_above(coordinates, many, (double)rows / FEW_PEERS);
    plan->shared_count = size <= affordable && !by_groups ? size : few;
    if (find_groups(planner, plan, coordinates) > B2C_LARGEST_GROUP && !by_groups) {
        if (many == few || gradient_work > TOO_DEAR_TO_FIT) list_kinds(&planner->model->graph, plan, coordinates);
        if (!plan->groups.kind_count && few < many) {
            qsort(coordinates, (size_t)size, sizeof *coordinates, by_factor_count);
            plan->shared_count = many;
            find_groups(planner, plan, coordinates);
        }
    }
    qsort(coordinates, (size_t)plan->shared_count, sizeof *coordinates, by_cell);
    if (!plan->groups.kind_count)
        put_in_groups(plan, coordinates + plan->shared_count, size - plan->shared_count, gradient_work);
}
