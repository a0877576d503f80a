/* A first state: the user's values where given, and elsewhere draws from priors that are tamed if they are vague. */
#include "chain/b2c_life.h"

enum { TRIALS = 7 };

/* The range of those trial draws beyond which a prior is too vague to start from. */
static double vague_spread(const b2c_chain *chain) { return chain->starts_found % 2 ? 8 : 4; }

void b2c_update_bounds(b2c_chain *chain, int node) {
    const b2c_graph *graph = &chain->model->graph;
    const b2c_statement *statement = b2c_statement_of(graph, node);
    if (graph->role[node] & B2C_HAS_MOVING_BOUNDS)
        b2c_run_node(graph, &chain->state, statement->censor.run ? &statement->censor : &statement->support, node);
}

/* A modest value within the bounds: near 0, or a unit or so inside the bound that is nearest to 0. */
static double modest_value(b2c_rng *rng, double low, double high) {
    const double depth = fmin(exp(0.5 * b2c_normal(rng)), (high - low) * (0.2 + 0.6 * b2c_uniform(rng)));
    if (low >= -1) return low + depth;
    return high <= 1 ? high - depth : 2 * b2c_uniform(rng) - 1;
}

/* `first` is a draw from the prior, and `least` and `most` bound several more. */
static double tamed(b2c_chain *chain, int cell, double first, double least, double most, int is_discrete) {
    const double low = isnan(chain->state.low[cell]) ? -INFINITY : chain->state.low[cell];
    const double high = chain->state.high[cell] > low    ? chain->state.high[cell]
                        : chain->state.high[cell] == low ? low
                                                         : INFINITY;
    if (is_discrete)
        return first >= low && first <= high
                   ? first
                   : fmin(floor(high), fmax(ceil(low), floor(modest_value(&chain->rng, low, high) + 0.5)));
    /* Later starts spread cells that bound one another over their range, since huddled near 0 they can stay there. */
    if (chain->starts_found && chain->model->graph.has_cycle && isfinite(high) && high > 0)
        return first > low && first < high ? first : high - (high - fmax(low, 0)) * 0.3 * b2c_uniform(&chain->rng);
    const double modest = modest_value(&chain->rng, low, high), spread = most - least;
    const int is_wide = spread > vague_spread(chain) && modest > least - spread && modest < most + spread;
    const int spans_magnitudes = least >= low && most - low > 1e4 * (least - low);
    return is_wide || spans_magnitudes || !(first > low && first < high) ? modest : first;
}

/* A vague Wishart prior gives precisions so large that they would hold every effect at its mean. */
static void tame_precision(double *value, const b2c_cells *cells, double *spare) {
    const int n = (int)(sqrt(cells->count) + 0.5);
    for (int i = 0; i < n; i++) spare[i] = fmin(1, 1 / sqrt(value[b2c_cell_at(cells, i * n + i)]));
    for (int k = 0; k < cells->count; k++) value[b2c_cell_at(cells, k)] *= spare[k / n] * spare[k % n];
}

void b2c_draw_tamed(b2c_chain *chain, int node, double *spare) {
    const b2c_graph *graph = &chain->model->graph;
    const b2c_statement *statement = b2c_statement_of(graph, node);
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    const int constraint = statement->distribution->constraint, is_discrete = statement->distribution->is_discrete;
    const int trials = statement->flags & B2C_UNDRAWABLE ? 0 : is_discrete ? 1 : TRIALS;
    double *value = chain->state.value, *least = spare, *most = least + cells.count, *mean = most + cells.count;
    b2c_update_bounds(chain, node);
    for (int k = 0; k < cells.count; k++)
        least[k] = INFINITY, most[k] = -INFINITY, mean[k] = 0, value[b2c_cell_at(&cells, k)] = NAN;
    for (int trial = 0; trial < trials; trial++) {
        b2c_run_node(graph, &chain->state, &statement->draw, node);
        for (int k = 0; k < cells.count; k++) {
            const double x = value[b2c_cell_at(&cells, k)];
            least[k] = fmin(least[k], x), most[k] = fmax(most[k], x), mean[k] += x / trials;
        }
    }
    for (int k = 0; k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k);
        if (cells.space->known[cell])
            value[cell] = cells.space->value[cell];
        else
            value[cell] = constraint ? mean[k] : tamed(chain, cell, value[cell], least[k], most[k], is_discrete);
    }
    if (constraint == B2C_SYMMETRIC) tame_precision(value, &cells, spare);
}

static void take_given(b2c_chain *chain, int node) {
    const b2c_cells cells = b2c_cells_of(&chain->model->graph, node, 0);
    const int is_simplex = b2c_statement_of(&chain->model->graph, node)->distribution->constraint == B2C_SIMPLEX;
    double *value = chain->state.value, sum = 0;
    for (int k = 0; k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k);
        if (!isnan(chain->given[cell]) && !(is_simplex && value[cell] == 0))
            value[cell] = is_simplex ? fmax(chain->given[cell], 1e-9) : chain->given[cell];
        sum += value[cell];
    }
    for (int k = 0; is_simplex && k < cells.count; k++) value[b2c_cell_at(&cells, k)] /= sum;
}

int b2c_find_start(b2c_chain *chain, int uses_given, int attempts) {
    const b2c_graph *graph = &chain->model->graph;
    double *spare = B2C_NEW(&chain->scratch_arena, double, 3 * (size_t)graph->widest + 3);
    int failure = 0;
    uses_given &= chain->given != NULL;
    for (int attempt = 0; attempt < attempts && failure >= 0; attempt++) {
        for (int k = 0; k < chain->model->unknowns.count; k++) {
            const int cell = chain->model->unknowns.column->cell[k];
            chain->state.value[cell] = uses_given ? chain->given[cell] : NAN;
        }
        for (int k = 0; k < graph->statement_of.count; k++) {
            const int node = graph->order[k], role = graph->role[node];
            if (!(role & B2C_SERVES_START)) continue;
            if (role & B2C_IS_COMPUTED)
                b2c_run_node(graph, &chain->state, b2c_forward_kernel(b2c_statement_of(graph, node)), node);
            if (role & B2C_IS_UNKNOWN) b2c_draw_tamed(chain, node, spare);
            if (role & B2C_IS_UNKNOWN && uses_given) take_given(chain, node);
        }
        if (graph->has_cycle) b2c_run_steps(&chain->model->refresh, &chain->state);
        failure = !graph->has_moving_bounds && isfinite(b2c_log_density(chain))
                      ? -1
                      : b2c_repair(chain, &chain->scratch_arena, uses_given);
        chain->starts_found += failure < 0;
        chain->starts_failed += failure >= 0;
    }
    b2c_empty(&chain->scratch_arena);
    b2c_forget_block(chain);
    return failure;
}
