/* Gather the unknowns into sites, and colour the sites so that those of one colour share no row. */
#include "plan/b2c_sites.h"

enum {
    MANY_SITES = 9, /* a slice or ARS waits for its slowest site, and Metropolis does not */
    SHARED_COLOURS = 64,
    DENSE = 100, /* how many times over the blankets of a statement's sites would list the same rows */
    SAMPLED_SITES = 8
};

/* Which colours of the present statement reach a node, and through which column. */
typedef struct {
    uint64_t colours;
    int owner, column;
} claim;

typedef struct {
    b2c_planner *planner;
    const b2c_graph *graph;
    const b2c_override *overrides;
    b2c_override asked; /* for the present statement */
    claim *claims;
    int owner, lone_colour, has_many;
} finder;

/* Sums made by address let sites of one colour share a row, so long as it reads just one of them at a time. */
static int lowest_free_colour(finder *find, int sums_by_address) {
    const b2c_blanket *blanket = &find->planner->blanket;
    const b2c_ints *lists[] = {&blanket->factors, &blanket->stored, &blanket->silent};
    uint64_t taken = 0, chosen = 0;
    for (int pass = 0; pass < 2; pass++) {
        for (int list = 0; list < 3; list++)
            for (int k = 0; k < lists[list]->count; k++) {
                const int node = lists[list]->at[k],
                          column = list == 0 && sums_by_address ? blanket->column[node] : B2C_INDIRECT;
                claim *held = &find->claims[node];
                if (held->owner != find->owner) *held = (claim){0, find->owner, column};
                if (held->column != column) held->column = B2C_INDIRECT;
                if (held->column == B2C_INDIRECT) taken |= held->colours;
                held->colours |= chosen;
            }
        if (!pass) chosen = ~taken & (taken + 1);
    }
    int colour = 0;
    while (chosen >> colour > 1) colour++;
    return chosen ? colour : SHARED_COLOURS + find->lone_colour++;
}

static b2c_site new_site(finder *find, int statement, const int *cells, int size) {
    const b2c_distribution *distribution =
        b2c_statement_of(find->graph, b2c_prior_of(find->graph, *cells))->distribution;
    b2c_find_blanket(&find->planner->blanket, cells, size);
    b2c_site site = {.factor_count = find->planner->blanket.factors.count, .obstacle = -1};
    site.kind = (b2c_kind){.statement = statement, .size = size, .constraint = distribution->constraint};
    site.kind.is_discrete = distribution->is_discrete;
    site.kind.is_top_level = b2c_is_top_level(find->graph, b2c_prior_of(find->graph, *cells));
    return site;
}

static void keep(finder *find, b2c_site site, const int *cells) {
    b2c_model *model = find->planner->model;
    if (!site.kind.is_dense)
        site.kind.colour = lowest_free_colour(find, model->updates[site.kind.update]->input == B2C_COEFFICIENTS);
    site.first_cell = model->site_cells.count;
    for (int k = 0; k < site.kind.size; k++) {
        B2C_PUSH(&model->arena, model->site_cells) = cells[k];
        find->planner->site_of[cells[k]] = model->sites.count;
    }
    B2C_PUSH(&model->arena, model->sites) = site;
}

static void add_unknown(finder *find, int node, b2c_ints *cells, const unsigned char *is_tied) {
    const b2c_cells targets = b2c_cells_of(find->graph, node, 0);
    cells->count = 0;
    for (int k = 0; k < targets.count; k++)
        if (!targets.space->known[b2c_cell_at(&targets, k)])
            B2C_PUSH(find->planner->builder.scratch, *cells) = b2c_cell_at(&targets, k);
    const int is_vector = cells->count > 1 || b2c_statement_of(find->graph, node)->distribution->constraint;
    if (is_vector) {
        b2c_site site = new_site(find, find->graph->statement_of.at[node], cells->at, cells->count);
        if (b2c_choose_for_vector(find->planner, &site, *cells->at, find->asked)) {
            keep(find, site, cells->at);
            return;
        }
    }
    for (int k = 0; k < cells->count; k++) {
        if (is_tied[cells->at[k]]) continue;
        b2c_site site = new_site(find, find->graph->statement_of.at[node], &cells->at[k], 1);
        b2c_choose_for_cell(find->planner, &site, cells->at[k], find->asked, find->has_many);
        keep(find, site, &cells->at[k]);
    }
}

static double size_of(const b2c_blanket *blanket) { return blanket->stored.count + blanket->factors.count; }

/* Under a mean of all effects or a long recursion, each site's blanket is most of the model, and to list that for each
 * would cost the square of its size. Returns 0 unless these single cells are such a densely coupled group. */
static int add_dense_group(finder *find, int statement, const b2c_ints *cells, const unsigned char *is_tied) {
    const b2c_graph *graph = find->graph;
    b2c_blanket *blanket = &find->planner->blanket;
    const int first = cells->at[0];
    double typical = 0;
    if (graph->has_cycle || find->asked.update) return 0;
    for (const int *cell = cells->at; cell != cells->at + cells->count; cell++)
        if (is_tied[*cell] || graph->low[*cell] != graph->low[first] || graph->high[*cell] != graph->high[first] ||
            graph->role[b2c_prior_of(graph, *cell)] != graph->role[b2c_prior_of(graph, first)])
            return 0;
    for (int k = 0; k < SAMPLED_SITES; k++) {
        b2c_find_blanket(blanket, cells->at + cells->count / SAMPLED_SITES * k, 1);
        typical += size_of(blanket) / SAMPLED_SITES;
    }
    if (typical < DENSE) return 0;
    b2c_site site = new_site(find, statement, cells->at, cells->count);
    const double whole = size_of(blanket);
    if (typical * cells->count < DENSE * whole || 32 * typical < whole || blanket->is_cut) return 0;
    site.kind.size = site.kind.is_dense = 1;
    b2c_choose_for_cell(find->planner, &site, first, find->asked, 1);
    for (int k = 0; k < cells->count; k++) keep(find, site, cells->at + k);
    return 1;
}

/* The unknown terms of an observed sum trade amounts between them. */
static void add_sum(finder *find, int node, b2c_ints *cells, unsigned char *is_tied) {
    const b2c_graph *graph = find->graph;
    b2c_find_ancestors(&find->planner->blanket, &node, 1, B2C_LIVE);
    cells->count = 0;
    for (int k = 0; k < find->planner->blanket.ancestors.count; k++)
        B2C_PUSH(find->planner->builder.scratch, *cells) = find->planner->blanket.ancestors.at[k];
    if (cells->count < 2) return;
    b2c_site site = new_site(find, graph->statement_of.at[node], cells->at, cells->count);
    site.kind.constraint = B2C_TOTAL;
    b2c_choose_for_vector(find->planner, &site, *cells->at, (b2c_override){0});
    for (int k = 0; k < cells->count; k++) {
        if (b2c_is_discrete(graph, cells->at[k]) != site.kind.is_discrete)
            b2c_refuse_override(graph, node, "the terms of a sum must be all discrete or all continuous");
        is_tied[cells->at[k]] = !site.kind.is_discrete;
    }
    keep(find, site, cells->at);
}

static void add_statement(finder *find, int statement, b2c_ints *cells, const unsigned char *is_tied) {
    const b2c_graph *graph = find->graph;
    const b2c_table *table = &graph->table[statement];
    const int first = table->first_node, end = first + table->row_count, sampled = B2C_IS_UNKNOWN | B2C_IS_NEEDED;
    cells->count = 0;
    for (int node = first; node < end; node++)
        if ((graph->role[node] & sampled) == sampled)
            B2C_PUSH(find->planner->builder.scratch, *cells) = b2c_cells_of(graph, node, 0).start;
    find->owner++;
    find->asked = find->overrides[table->statement->references->variable];
    find->has_many = cells->count >= MANY_SITES;
    if (cells->count >= DENSE && !table->statement->references->moving &&
        add_dense_group(find, statement, cells, is_tied))
        return;
    for (int node = first; node < end; node++)
        if ((graph->role[node] & sampled) == sampled) add_unknown(find, node, cells, is_tied);
}

void b2c_find_sites(b2c_planner *planner, const char *options) {
    const b2c_graph *graph = &planner->model->graph;
    b2c_arena *scratch = planner->builder.scratch;
    finder find = {.planner = planner, .graph = graph};
    unsigned char *is_tied = B2C_NEW(scratch, unsigned char, graph->space[B2C_RANDOM].size);
    b2c_ints cells = {0};
    find.overrides = b2c_read_overrides(planner, options);
    planner->site_of = b2c_filled(scratch, (size_t)graph->space[B2C_RANDOM].size, -1);
    find.claims = B2C_NEW(scratch, claim, graph->statement_of.count);
    for (const b2c_table *table = graph->table; table != graph->table + graph->program->statement_count; table++) {
        const b2c_distribution *distribution = table->statement->distribution;
        find.owner++;
        for (int row = 0; distribution && distribution->adds_arguments && row < table->row_count; row++)
            if (graph->role[table->first_node + row] & B2C_IS_OBSERVED)
                add_sum(&find, table->first_node + row, &cells, is_tied);
    }
    for (int s = 0; s < graph->program->statement_count; s++) add_statement(&find, s, &cells, is_tied);
    b2c_release(scratch, find.claims);
}
