#include "chain/b2c_window.h"

enum { MOST_NUMBERS = 4000000, MOST_STATES = 800 };

void b2c_save_unknowns(const b2c_chain *chain, double *values) {
    const b2c_rows *unknowns = &chain->model->unknowns;
    for (int k = 0; k < unknowns->count; k++) values[k] = chain->state.value[unknowns->column->cell[k]];
}

void b2c_restore_unknowns(b2c_chain *chain, const double *values) {
    b2c_scatter(chain->state.value, &chain->model->unknowns, 0, values);
    b2c_run_steps(&chain->model->refresh, &chain->state);
    b2c_forget_block(chain);
}

void b2c_open_window(b2c_window *window, b2c_chain *chain, int length) {
    const b2c_model *model = chain->model;
    const int room = model->block.size
                         ? (int)fmin(MOST_STATES, fmax(2 * B2C_FEWEST_STATES, MOST_NUMBERS / model->unknowns.count))
                         : 0;
    b2c_empty(&chain->window_arena);
    *window = (b2c_window){length, room ? length / room + 1 : 0, 0, NULL, NULL};
    window->states =
        B2C_NEW(&chain->window_arena, double, (size_t)(room < length ? room : length) * (size_t)model->unknowns.count);
    window->traces = B2C_NEW(&chain->window_arena, double, room ? (size_t)length * (size_t)model->watched.count : 0);
}

void b2c_record(b2c_window *window, b2c_chain *chain, int iteration) {
    const b2c_ints *watched = &chain->model->watched;
    if (!window->thinning) return;
    if ((iteration + 1) % window->thinning == 0)
        b2c_save_unknowns(chain, b2c_state_at(window, chain, window->stored++));
    for (int k = 0; k < watched->count; k++)
        window->traces[k * window->length + iteration] = chain->state.value[watched->at[k]];
}
