/* A first state: the user's values where given, and elsewhere draws from the priors, parents first.
 *
 * A draw from a vague prior is absurd as a start, so a modest value takes its place if the prior finds that plausible.
 * Other starts keep the median of their draws, in case the model's own units are far from 1; or a draw itself, in case
 * the prior has modes of its own, unless it is so wide that the density there might be rounding noise. */
#include "init/b2c_init.h"
#include "target/marginal/b2c_marginal.h"

void b2c_update_bounds(b2c_context *context, int node) {
    const b2c_graph *graph = &context->model->graph;
    const b2c_statement *statement = b2c_statement_of(graph, node);
    if (graph->role[node] & B2C_HAS_MOVING_BOUNDS)
        b2c_run_node(graph, &context->workspace, statement->censor.run ? &statement->censor : &statement->support,
                     node);
}

/* Near 0, or a unit or so inside the bound that is nearest to 0. */
static double modest_value(b2c_rng *rng, double low, double high) {
    const double depth = fmin(exp(b2c_normal(rng) / 2), (high - low) * (b2c_uniform(rng) + b2c_uniform(rng)) / 2);
    if (low >= -1) return low + depth;
    return high <= 1 ? high - depth : 2 * b2c_uniform(rng) - 1;
}

static void sort(double *x, int count) {
    for (int k = 1; k < count; k++)
        for (int j = k; j > 0 && !(x[j - 1] <= x[j]); j--) {
            const double larger = x[j - 1];
            x[j - 1] = x[j], x[j] = larger;
        }
}

static double log_prior(b2c_context *context, int node, int cell, double x) {
    context->position.value[cell] = x;
    b2c_run_node(&context->model->graph, &context->workspace, &b2c_statement_of(&context->model->graph, node)->density,
                 node);
    return context->workspace.term[0];
}

/* On the cell's own scale or on the log scale, since a prior may be meant as vague on either. */
static int is_plausible(b2c_context *context, int node, int cell, double x, double median, double low) {
    const double gap = log_prior(context, node, cell, median) - log_prior(context, node, cell, x);
    return !(fmin(gap, gap + (isfinite(low) ? log((median - low) / (x - low)) : 0)) > B2C_PLAUSIBLE);
}

/* `draws` are from the prior. A cell of a vector is judged by their range alone. */
static double initial_value(b2c_starter *starter, int node, int cell, double *draws, int is_alone) {
    b2c_context *context = starter->context;
    const b2c_position *position = &context->position;
    const double low = isnan(position->low[cell]) ? -INFINITY : position->low[cell], first = draws[0];
    const double high = position->high[cell] >= low ? position->high[cell] : INFINITY;
    const double modest = modest_value(&context->rng, low, high);
    if (b2c_is_discrete(&context->model->graph, cell))
        return first >= low && first <= high ? first : fmin(floor(high), fmax(ceil(low), floor(modest + 0.5)));
    /* Cells that bound one another can stay huddled near 0, so later starts spread them from the top of their range. */
    if (starter->attempts && context->model->graph.has_cycle && isfinite(high) && high > 0)
        return first > low && first < high
                   ? first
                   : high - (high - fmax(low, 0)) * b2c_uniform(&context->rng) / B2C_MODEST_RANGE;
    if (!(first > low && first < high)) return modest;
    sort(draws, B2C_PRIOR_DRAWS);
    const double least = draws[0], median = draws[B2C_PRIOR_DRAWS / 2], most = draws[B2C_PRIOR_DRAWS - 1];
    const int spans_magnitudes = least >= low && most - low > b2c_square(B2C_WIDEST_STEP) * (least - low);
    if (!spans_magnitudes && !(most - least > B2C_MODEST_RANGE)) return first;
    const int style = starter->attempts % B2C_START_STYLES;
    if (!spans_magnitudes && style == 2) return median;
    if (!spans_magnitudes && style > 2 && most - least < 2 * B2C_MODEST_RANGE) return first;
    const int is_near = is_alone ? is_plausible(context, node, cell, modest, median, low)
                                 : modest > 2 * least - most && modest < 2 * most - least;
    return is_near || spans_magnitudes ? modest : first;
}

/* A vague Wishart prior gives precisions so large that they would hold every effect at its mean. */
static void shrink_precision(double *value, const b2c_cells *cells, double *spare) {
    const int n = (int)(sqrt(cells->count) + 0.5);
    for (int i = 0; i < n; i++) spare[i] = fmin(1, 1 / sqrt(value[b2c_cell_at(cells, i * n + i)]));
    for (int k = 0; k < cells->count; k++) value[b2c_cell_at(cells, k)] *= spare[k / n] * spare[k % n];
}

void b2c_draw_initial(b2c_starter *starter, int node, double *spare) {
    b2c_context *context = starter->context;
    const b2c_graph *graph = &context->model->graph;
    const b2c_statement *statement = b2c_statement_of(graph, node);
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    const int constraint = statement->distribution->constraint;
    const int count = statement->flags & B2C_UNDRAWABLE      ? 0
                      : statement->distribution->is_discrete ? 1
                                                             : B2C_PRIOR_DRAWS;
    double *value = context->position.value;
    b2c_update_bounds(context, node);
    for (int k = 0; k < cells.count; k++) spare[k * B2C_PRIOR_DRAWS] = NAN;
    for (int n = 0; n < count; n++) {
        b2c_run_node(graph, &context->workspace, &statement->draw, node);
        for (int k = 0; k < cells.count; k++) spare[k * B2C_PRIOR_DRAWS + n] = value[b2c_cell_at(&cells, k)];
    }
    for (int k = 0; k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k);
        double *draws = spare + k * B2C_PRIOR_DRAWS;
        if (cells.space->known[cell])
            value[cell] = cells.space->value[cell];
        else /* the mean of draws keeps a constraint, and stays clear of its edges */
            value[cell] = constraint ? b2c_sum(count, draws, 1) / count
                                     : initial_value(starter, node, cell, draws, cells.count == 1);
    }
    if (constraint == B2C_SYMMETRIC) shrink_precision(value, &cells, spare);
}

static void take_given(const b2c_starter *starter, int node) {
    const b2c_graph *graph = &starter->context->model->graph;
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    const int is_simplex = b2c_statement_of(graph, node)->distribution->constraint == B2C_SIMPLEX;
    double *value = starter->context->position.value, sum = 0;
    for (int k = 0; k < cells.count; k++) {
        const int cell = b2c_cell_at(&cells, k);
        if (!isnan(starter->given[cell]) && !(is_simplex && value[cell] == 0))
            value[cell] = is_simplex ? fmax(starter->given[cell], 1e-9) : starter->given[cell];
        sum += value[cell];
    }
    for (int k = 0; is_simplex && k < cells.count; k++) value[b2c_cell_at(&cells, k)] /= sum;
}

static int is_legal(b2c_context *context) {
    return isfinite(b2c_sum_terms(&context->model->density, &context->workspace));
}

/* Drawn given all the data, marginalised cells cannot make an impossible history, which is hard to mend cell by cell. */
static void redraw_marginalised(b2c_context *context, const double *given /* to be kept, or NULL */) {
    const b2c_marginal_plan *plan = context->marginal->plan;
    for (int k = 0; given && k < plan->cells.count; k++)
        if (!isnan(given[plan->cells.at[k].cell])) return;
    if (!isfinite(b2c_marginalise(context->marginal, &context->workspace, 0))) return;
    context->marginal->version = ++context->position.version;
    context->position.is_incomplete = 1;
    b2c_complete(context);
}

int b2c_find_start(b2c_starter *starter, int uses_given, int attempts) {
    b2c_context *context = starter->context;
    const b2c_model *model = context->model;
    const b2c_graph *graph = &model->graph;
    int failure = 0;
    uses_given &= starter->given != NULL;
    for (; attempts > 0 && failure >= 0; attempts--, starter->attempts++) {
        double *spare = B2C_NEW(context->scratch, double, B2C_PRIOR_DRAWS *((size_t)graph->widest + 1));
        for (const int *cell = model->unknowns.column->cell, *end = cell + model->unknowns.count; cell != end; cell++)
            context->position.value[*cell] = uses_given ? starter->given[*cell] : NAN;
        for (const int *node = graph->order; node != graph->order + graph->statement_of.count; node++) {
            const int role = graph->role[*node];
            if (!(role & B2C_SERVES_START)) continue;
            if (role & B2C_IS_COMPUTED)
                b2c_run_node(graph, &context->workspace, b2c_forward_kernel(b2c_statement_of(graph, *node)), *node);
            if (role & B2C_IS_UNKNOWN) b2c_draw_initial(starter, *node, spare);
            if (role & B2C_IS_UNKNOWN && uses_given) take_given(starter, *node);
        }
        if (graph->has_cycle) b2c_refresh_all(context);
        int is_found = is_legal(context);
        if (context->marginal && !is_found)
            redraw_marginalised(context, uses_given ? starter->given : NULL), is_found = is_legal(context);
        failure = is_found && !graph->has_moving_bounds ? -1 : b2c_repair(starter, uses_given);
        b2c_empty(context->scratch);
    }
    context->position.is_incomplete = 0;
    context->position.version++;
    return failure;
}
