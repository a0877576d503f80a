/* Running a chain, and recording its monitor. */
#include "chain/b2c_chain.h"
#include "monitor/b2c_monitor.h"
#include "target/marginal/b2c_marginal.h"

static void record(b2c_chain *chain, const b2c_monitor *monitor, uint64_t key, double *row) {
    b2c_context *context = &chain->context;
    if (monitor->reads_marginalised && context->position.is_incomplete)
        b2c_draw_marginalised(context, b2c_recorder_stream(&chain->recorder, key, B2C_MARGINAL_STREAM));
    b2c_record_draw(monitor, &chain->recorder, &context->workspace, key, row);
}

/* Each call draws afresh, with keys that no iteration has. */
void b2c_read(b2c_chain *chain, const b2c_monitor *monitor, double *row) {
    record(chain, monitor, b2c_mix(chain->output_key, ~chain->reads++), row);
}

static void draw(b2c_chain *chain, const b2c_monitor *monitor, int64_t draws, int64_t thin, double *rows) {
    if (thin < 1 || draws < 0)
        b2c_fail(&chain->on_error, B2C_BAD_INPUT, "error: draws must be 0 or more, and thin 1 or more");
    if (chain->warm_up.stage != B2C_NOT_BEGUN)
        b2c_fail(&chain->on_error, B2C_BAD_INPUT, "error: this chain is part of the way through adapting");
    if (chain->burn_in < 0) b2c_begin_drawing(chain);
    for (int64_t k = 0; k < draws; k++) {
        for (int64_t t = 0; t < thin; t++) b2c_iterate(&chain->schedule), b2c_watch_iteration(chain);
        const uint64_t key = b2c_mix(chain->output_key, (uint64_t)chain->schedule.iterations);
        if (monitor) record(chain, monitor, key, rows + k * monitor->nodes.count);
    }
}

b2c_status b2c_draw(b2c_chain *chain, const b2c_monitor *monitor, int64_t draws, int64_t thin, double *rows,
                    b2c_error *error) {
    chain->on_error.error = error;
    if (setjmp(chain->on_error.jump)) return chain->on_error.status;
    draw(chain, monitor, draws, thin, rows);
    return B2C_OK;
}

b2c_status b2c_draw_each(b2c_chain *const *chains, int count, const b2c_monitor *monitor, int64_t draws, int64_t thin,
                         double *const *rows, b2c_error *error) {
    b2c_status status = B2C_OK;
    for (int k = 0; k < count && status == B2C_OK; k++)
        status = b2c_draw(chains[k], monitor, draws, thin, rows[k], error);
    return status;
}
