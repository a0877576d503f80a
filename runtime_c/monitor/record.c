/* Recording one draw. */
#include "monitor/b2c_monitor.h"

void b2c_init_recorder(b2c_recorder *recorder, const b2c_graph *graph, b2c_arena *arena) {
    recorder->graph = graph;
    recorder->low = B2C_NEW(arena, double, graph->space[B2C_RANDOM].size);
    recorder->high = B2C_NEW(arena, double, graph->space[B2C_RANDOM].size);
}

/* Each node is drawn in place, and then put back as it was. */
static void replicate(const b2c_replicates *wanted, b2c_recorder *recorder, b2c_state *state, uint64_t key,
                      double *row) {
    const b2c_graph *graph = recorder->graph;
    const b2c_table *table = &graph->table[wanted->statement];
    const int *stochastic = graph->space[B2C_RANDOM].stochastic;
    const b2c_source *source = wanted->sources.at, *end = source + wanted->sources.count;
    b2c_rng *const own = state->rng;
    double *saved = recorder->low;
    state->rng = b2c_recorder_stream(recorder, key, UINT64_MAX - (uint64_t)wanted->statement);
    for (int node = table->first_node; source != end; node++) {
        const b2c_cells cells = b2c_cells_of(graph, node, 0);
        for (int k = 0; k < cells.count; k++) saved[b2c_cell_at(&cells, k)] = state->value[b2c_cell_at(&cells, k)];
        b2c_run_node(graph, state, &table->statement->draw, node);
        for (; source != end && stochastic[source->cell] == node; source++)
            row[source->place] = state->value[source->cell];
        for (int k = 0; k < cells.count; k++) state->value[b2c_cell_at(&cells, k)] = saved[b2c_cell_at(&cells, k)];
    }
    state->rng = own;
}

static double deviance(const b2c_monitor *monitor, b2c_recorder *recorder, b2c_state *state) {
    double total = b2c_sum_terms(&monitor->densities, state);
    for (int k = 0; k < monitor->other_terms.count; k++) {
        b2c_run_term_step(&monitor->other_terms.at[k], recorder, state);
        total += state->term[0];
    }
    return -2 * total;
}

void b2c_record_draw(const b2c_monitor *monitor, b2c_recorder *recorder, b2c_state *state, uint64_t key, double *row) {
    b2c_run_forward(&monitor->forward, recorder, state, key);
    for (int space = 0; space < 2; space++) {
        const double *plane = space == B2C_RANDOM ? state->value : state->data;
        const b2c_sources *sources = &monitor->values[space];
        for (int k = 0; k < sources->count; k++) row[sources->at[k].place] = plane[sources->at[k].cell];
    }
    for (int k = 0; k < monitor->replicates.count; k++)
        replicate(&monitor->replicates.at[k], recorder, state, key, row);
    for (int k = 0; k < monitor->shares.count; k++) {
        const b2c_term_step *step = &monitor->shares.at[k];
        const int count = b2c_run_term_step(step, recorder, state);
        for (int j = 0; j < count; j++) row[step->place + j] = -2 * state->term[j];
    }
    if (monitor->deviance_place >= 0) row[monitor->deviance_place] = deviance(monitor, recorder, state);
}
