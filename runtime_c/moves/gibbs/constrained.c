/* A Dirichlet vector that is used only as weights, or a Wishart matrix only as a precision. With the normalisers held
 * still, the gradient is the sufficient statistic. A draw that fails leaves its site. */
#include "moves/gibbs/b2c_sweeper.h"
#include "numerics/b2c_linalg.h"

/* Whether each normaliser that a vector reaches covers just that vector, apart from fixed zeros. */
static int is_whole_parameter(const b2c_blanket *blanket, int own, int size, int role) {
    const b2c_graph *graph = blanket->graph;
    if (!(blanket->common_flags & role)) return 0;
    for (int n = 0; n < blanket->stored.count; n++) {
        if (blanket->column[blanket->stored.at[n]] == B2C_INDIRECT) return 0;
        const b2c_cells cells = b2c_cells_of(graph, blanket->stored.at[n], blanket->column[blanket->stored.at[n]]);
        int covered = 0;
        for (int k = 0; k < cells.count; k++) {
            const int cell = b2c_cell_at(&cells, k);
            covered += b2c_producer(graph, cell) == own;
            if (b2c_producer(graph, cell) != own && !(cells.space->known[cell] && cells.space->value[cell] == 0))
                return 0;
        }
        if (covered != size) return 0;
    }
    return 1;
}

static b2c_applicability applies_as(const b2c_site_facts *site, int constraint, int role) {
    const int fits =
        site->kind->constraint == constraint && is_whole_parameter(site->blanket, site->node, site->kind->size, role);
    return fits ? B2C_BY_DEFAULT : B2C_NEVER;
}

static b2c_applicability applies_dirichlet(const b2c_site_facts *site) {
    return applies_as(site, B2C_SIMPLEX, B2C_WEIGHTS);
}
static b2c_applicability applies_wishart(const b2c_site_facts *site) {
    return applies_as(site, B2C_SYMMETRIC, B2C_PRECISION);
}

static b2c_effort effort(const b2c_colour *colour) {
    const double work_per_cell = colour->kind.constraint == B2C_SIMPLEX ? 60 : 80;
    return (b2c_effort){1, work_per_cell * colour->kind.size, 0};
}

/* The gradient is counts / x. */
double b2c_dirichlet_count(const b2c_state *state, int cell) {
    const double now = state->value[cell];
    return now ? fmax(now * state->adjoint[cell] + 1, 1e-12) : 0;
}

void b2c_redraw_dirichlet(b2c_state *state, b2c_rng *rng, const int *cells, const double *counts, int size) {
    double *x = state->work + size;
    int is_drawn = 1;
    b2c_draw_dirichlet(rng, counts, size, x);
    for (int k = 0; k < size; k++) is_drawn &= !isnan(x[k]);
    for (int k = 0; is_drawn && k < size; k++) state->value[cells[k]] = x[k] ? fmax(x[k], 1e-200) : 0;
}

static void draw_dirichlet(b2c_sweeper *sweep, const b2c_colour *colour) {
    const int size = colour->kind.size;
    double *counts = sweep->state->work;
    b2c_conditional_gradients(sweep, colour);
    for (int site = 0; site < colour->count; site++) {
        const int *cells = colour->cells.column->cell + (size_t)site * (size_t)size;
        for (int k = 0; k < size; k++) counts[k] = b2c_dirichlet_count(sweep->state, cells[k]);
        b2c_redraw_dirichlet(sweep->state, sweep->rng, cells, counts, size);
    }
}

/* The gradient is minus half the scatter, and that of each log determinant is half its degrees of freedom. */
static void draw_wishart(b2c_sweeper *sweep, const b2c_colour *colour) {
    b2c_state *state = sweep->state;
    const int size = colour->kind.size, n = (int)(sqrt(size) + 0.5);
    double *scatter = state->work, *x = scatter + size;
    b2c_conditional_gradients(sweep, colour);
    for (int site = 0; site < colour->count; site++) {
        const int *cells = colour->cells.column->cell + (size_t)site * (size_t)size;
        double freedom = n + 1;
        for (int k = colour->first_normaliser.at[site]; k < colour->first_normaliser.at[site + 1]; k++)
            freedom += 2 * state->adjoint[colour->normalisers.at[k]];
        for (int k = 0; k < size; k++)
            scatter[k] = -state->adjoint[cells[k]] - state->adjoint[cells[k % n * n + k / n]];
        if (!b2c_draw_wishart(sweep->rng, scatter, freedom, n, x, x + size)) continue;
        for (int k = 0; k < size; k++) state->value[cells[k]] = x[k];
    }
}

const b2c_update b2c_dirichlet_update = {
    .word = "conjugate",
    .name = "conjugate Dirichlet",
    .reason = "it is used only as the weights of categories",
    .takes = B2C_TIED_CELLS,
    .applies = applies_dirichlet,
    .input = B2C_GRADIENTS,
    .effort = effort,
    .draw = draw_dirichlet,
};

const b2c_update b2c_wishart_update = {
    .word = "conjugate",
    .name = "conjugate Wishart",
    .reason = "it is used only as the precision of normal vectors",
    .takes = B2C_TIED_CELLS,
    .applies = applies_wishart,
    .input = B2C_GRADIENTS,
    .effort = effort,
    .draw = draw_wishart,
};
