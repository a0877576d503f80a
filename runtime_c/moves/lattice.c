/* Cells under several totals at once, as in a table with fixed margins.
 *
 * To move two cells of one total would break another. So a random walk through the totals finds a direction of ones and
 * minus ones that keeps them all (Diaconis and Sturmfels 1998), and the cells are slice sampled along it. The direction
 * never depends on their values. */
#include "moves/b2c_move.h"
#include "numerics/b2c_slice.h"

/* Cells that totals connect. Cells and totals are numbered within it. */
typedef struct {
    b2c_ints cells;
    b2c_ints *cells_of, *totals_of; /* by total, and by cell */
    int total_count, is_discrete;
    b2c_steps refresh, terms;
} table;

typedef struct {
    B2C_LIST(table) tables;
    int most_cells;
} tables;

typedef struct {
    const tables *plan;
    double *width; /* by table */
    double *start;
    int *direction, *excess, *moved, moved_count;
} lattice;

static int is_total(const b2c_site *site) {
    return site->kind.constraint == B2C_TOTAL || site->kind.constraint == B2C_SIMPLEX;
}

static void add_table(b2c_planner *planner, tables *plan, const b2c_ints *sites, int *number_of) {
    b2c_model *model = planner->model;
    b2c_arena *arena = &model->arena;
    table added = {.total_count = sites->count, .is_discrete = model->sites.at[*sites->at].kind.is_discrete};
    added.cells_of = B2C_NEW(arena, b2c_ints, sites->count);
    for (int t = 0; t < sites->count; t++) {
        const b2c_site *site = &model->sites.at[sites->at[t]];
        for (const int *cell = b2c_cells_of_site(model, site), *end = cell + site->kind.size; cell != end; cell++) {
            if (number_of[*cell] < 0) number_of[*cell] = added.cells.count, B2C_PUSH(arena, added.cells) = *cell;
            B2C_PUSH(arena, added.cells_of[t]) = number_of[*cell];
        }
    }
    added.totals_of = B2C_NEW(arena, b2c_ints, added.cells.count);
    for (int t = 0; t < sites->count; t++)
        for (int k = 0; k < added.cells_of[t].count; k++) B2C_PUSH(arena, added.totals_of[added.cells_of[t].at[k]]) = t;
    b2c_plan_conditional(planner, &added.cells, &added.refresh, NULL, &added.terms);
    plan->most_cells = (int)fmax(plan->most_cells, fmax(added.cells.count, added.total_count));
    B2C_PUSH(arena, plan->tables) = added;
}

static const char *propose(b2c_planner *planner) {
    b2c_model *model = planner->model;
    b2c_arena *scratch = planner->builder.scratch;
    int *part = b2c_new_partition(scratch, model->sites.count);
    int *first_site = b2c_filled(scratch, (size_t)model->plane_size, -1), is_shared = 0;
    for (int s = 0; s < model->sites.count; s++)
        for (int k = 0; is_total(&model->sites.at[s]) && k < model->sites.at[s].kind.size; k++) {
            int *first = &first_site[b2c_cells_of_site(model, &model->sites.at[s])[k]];
            is_shared |= *first >= 0;
            b2c_unite(part, s, *first < 0 ? *first = s : *first);
        }
    b2c_release(scratch, first_site);
    if (!is_shared) return "no cell is under two totals";
    b2c_ints *members = B2C_NEW(scratch, b2c_ints, model->sites.count);
    int *number_of = b2c_filled(scratch, (size_t)model->plane_size, -1);
    tables *plan = B2C_NEW(&model->arena, tables, 1);
    for (int s = 0; s < model->sites.count; s++)
        if (is_total(&model->sites.at[s])) B2C_PUSH(scratch, members[b2c_part_of(part, s)]) = s;
    for (int s = 0; s < model->sites.count; s++)
        if (members[s].count > 1) add_table(planner, plan, &members[s], number_of);
    b2c_add_move(planner, (b2c_move){.role = B2C_ALWAYS, .plan = plan});
    return NULL;
}

static void *create(const b2c_move *move, b2c_context *context) {
    lattice *self = B2C_NEW(context->arena, lattice, 1);
    const tables *plan = self->plan = move->plan;
    self->width = B2C_NEW(context->arena, double, plan->tables.count);
    self->start = B2C_NEW(context->arena, double, plan->most_cells);
    int **lists[] = {&self->direction, &self->excess, &self->moved};
    for (int k = 0; k < 3; k++) *lists[k] = B2C_NEW(context->arena, int, plan->most_cells);
    for (int t = 0; t < plan->tables.count; t++) self->width[t] = 2;
    return self;
}

/* Returns 0 if the walk comes to a total whose cells are all in use. */
static int find_direction(lattice *self, const table *of, b2c_rng *rng) {
    for (int k = 0; k < of->cells.count; k++) self->direction[k] = 0;
    for (int t = 0; t < of->total_count; t++) self->excess[t] = 0;
    self->moved_count = 0;
    for (int cell = (int)(b2c_uniform(rng) * of->cells.count), sign = 1;;) {
        const b2c_ints *totals = &of->totals_of[self->moved[self->moved_count++] = cell];
        int broken = -1, unused = 0;
        self->direction[cell] = sign;
        for (int k = 0; k < totals->count; k++)
            if (self->excess[totals->at[k]] += sign) broken = totals->at[k];
        for (int t = 0; broken < 0 && t < of->total_count; t++) broken = self->excess[t] ? t : -1;
        if (broken < 0) return 1;
        for (const int *each = of->cells_of[broken].at, *end = each + of->cells_of[broken].count; each != end; each++)
            if (!self->direction[*each] && b2c_uniform(rng) * ++unused < 1) cell = *each;
        if (!unused) return 0;
        sign = self->excess[broken] > 0 ? -1 : 1;
    }
}

static double density_at(const lattice *self, const table *of, b2c_state *state, double distance) {
    for (const int *k = self->moved; k != self->moved + self->moved_count; k++)
        state->value[of->cells.at[*k]] = self->start[*k] + distance * self->direction[*k];
    b2c_run_steps(&of->refresh, state);
    return b2c_sum_terms(&of->terms, state);
}

/* Returns how far it went. */
static double slice_along(lattice *self, const table *of, b2c_context *context, double width, b2c_move_info *info) {
    const b2c_graph *graph = &context->model->graph;
    b2c_state *state = &context->workspace;
    double low = -INFINITY, high = INFINITY;
    b2c_slice slice;
    for (const int *k = self->moved; k != self->moved + self->moved_count; k++) {
        const int cell = of->cells.at[*k];
        const double x = self->start[*k] = state->value[cell], down = x - graph->low[cell], up = graph->high[cell] - x;
        low = fmax(low, self->direction[*k] > 0 ? -down : -up), high = fmin(high, self->direction[*k] > 0 ? up : down);
    }
    if (!(low < high)) return 0;
    double distance =
        b2c_slice_begin(&slice, &context->rng, 0, density_at(self, of, state, 0), width, low, high, of->is_discrete);
    do info->work += 40 + of->refresh.work + of->terms.work;
    while (!b2c_slice_next(&slice, &context->rng, density_at(self, of, state, distance), &distance));
    density_at(self, of, state, distance);
    return distance;
}

static void step(void *own, b2c_context *context, b2c_move_info *info) {
    lattice *self = own;
    for (int t = 0; t < self->plan->tables.count; t++) {
        const table *of = &self->plan->tables.at[t];
        for (int round = 0; round < fmax(1, of->cells.count - of->total_count + 1); round++) {
            if (!find_direction(self, of, &context->rng)) continue;
            const double distance = slice_along(self, of, context, self->width[t], info);
            if (context->phase < B2C_SAMPLING)
                self->width[t] += 0.1 * (3 * fabs(distance) + of->is_discrete - self->width[t]);
        }
    }
    context->position.version++;
}

static void archive(void *own, b2c_archive *archive) {
    lattice *self = own;
    B2C_ARCHIVE_ARRAY(archive, "widths", self->width, self->plan->tables.count);
}

const b2c_move_type b2c_lattice_move = {
    .name = "slice along the margins of a table",
    .key = "lattice",
    .propose = propose,
    .create = create,
    .step = step,
    .archive = archive,
};
