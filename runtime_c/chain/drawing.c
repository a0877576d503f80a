/* Running a chain, and recording its monitor. */
#include "chain/b2c_life.h"
#include "monitor/b2c_monitor.h"

static void record(b2c_chain *chain, const b2c_monitor *monitor, uint64_t key, double *row) {
    if (monitor->reads_summed_cells && chain->is_forest_stale)
        b2c_redraw_forest(chain, b2c_recorder_stream(&chain->recorder, key, B2C_MARGINAL_STREAM));
    b2c_record_draw(monitor, &chain->recorder, &chain->state, key, row);
}

/* Each call draws afresh, with keys that no iteration has. */
void b2c_read(b2c_chain *chain, const b2c_monitor *monitor, double *row) {
    record(chain, monitor, b2c_mix(chain->output_key, ~chain->reads++), row);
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
        const uint64_t key = b2c_mix(chain->output_key, (uint64_t)chain->iterations);
        if (monitor) record(chain, monitor, key, rows + k * monitor->nodes.count);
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
