/* Running a chain, and recording its monitor. */
#include "chain/b2c_life.h"
#include "chain/b2c_monitor.h"

/* The cells of one node are drawn together, into `drawn`, and then put back as they were. */
static double replicate(b2c_chain *chain, int cell, int *drawn_node) {
    const b2c_graph *graph = &chain->model->graph;
    const int node = graph->space[B2C_RANDOM].stochastic[cell];
    const b2c_cells cells = b2c_cells_of(graph, node, 0);
    double *value = chain->state.value, *drawn = chain->state.free_adjoint;
    if (node == *drawn_node) return drawn[cell];
    *drawn_node = node;
    for (int k = 0; k < cells.count; k++) drawn[b2c_cell_at(&cells, k)] = value[b2c_cell_at(&cells, k)];
    b2c_run_node(graph, &chain->state, &b2c_statement_of(graph, node)->draw, node);
    for (int k = 0; k < cells.count; k++) {
        const int each = b2c_cell_at(&cells, k);
        const double fresh = value[each];
        value[each] = drawn[each], drawn[each] = fresh;
    }
    return drawn[cell];
}

void b2c_read(b2c_chain *chain, const b2c_monitor *monitor, double *row) {
    const b2c_graph *graph = &chain->model->graph;
    b2c_state *state = &chain->state;
    int drawn_node = -1;
    state->rng = &chain->output_rng;
    if (monitor->reads_summed_cells && chain->is_forest_stale) b2c_redraw_forest(chain, state->rng);
    b2c_run_steps(&monitor->forward, state);
    for (const source *at = monitor->sources.at; at != monitor->sources.at + monitor->sources.count; at++) {
        if (at->what == VALUE) {
            *row++ = (at->is_data ? state->data : state->value)[at->cell];
        } else if (at->what == SHARE_OF_DEVIANCE) {
            const int node = graph->space[B2C_RANDOM].stochastic[at->cell];
            b2c_run_node(graph, state, deviance_kernel(graph, node), node);
            *row++ = -2 * state->term[0];
        } else {
            *row++ = at->what == DEVIANCE ? -2 * b2c_sum_terms(&monitor->deviance, state)
                                          : replicate(chain, at->cell, &drawn_node);
        }
    }
    state->rng = &chain->rng;
}

/* A trick whose parameter leaves its range may have been real observations, which the report then says. */
static void check_tricks(b2c_chain *chain) {
    const b2c_steps *checks = &chain->model->trick_checks;
    for (const b2c_step *step = checks->at; step != checks->at + checks->count; step++) {
        step->run(&chain->state, step->rows);
        for (int row = 0; row < step->rows->count; row++)
            if (isnan(chain->state.term[row])) chain->strayed_trick = step->statement + 1;
    }
}

static void draw(b2c_chain *chain, const b2c_monitor *monitor, int64_t draws, int64_t thin, double *rows) {
    if (thin < 1 || draws < 0)
        b2c_fail(&chain->on_error, B2C_BAD_INPUT, "error: draws must be 0 or more, and thin 1 or more");
    if (!chain->is_adapted) b2c_begin_drawing(chain);
    for (int64_t k = 0; k < draws; k++) {
        for (int64_t t = 0; t < thin; t++) b2c_iterate(chain);
        if (monitor) b2c_read(chain, monitor, rows + k * monitor->nodes.count);
        if (chain->kept % (chain->kept < 1024 ? 8 : 512) == 0) check_tricks(chain);
        chain->kept++;
    }
}

b2c_status b2c_draw(b2c_chain *chain, const b2c_monitor *monitor, int64_t draws, int64_t thin, double *rows,
                    b2c_error *error) {
    chain->on_error.error = error;
    if (setjmp(chain->on_error.jump)) return chain->on_error.status;
    draw(chain, monitor, draws, thin, rows);
    return B2C_OK;
}
