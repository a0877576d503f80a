/* Running a stretch of warm-up, and keeping what it visits. */
#include <string.h>

#include "schedule/b2c_schedule.h"
#include "target/marginal/b2c_marginal.h"

enum {
    MOST_NUMBERS = 4000000, /* in the states of one window */
    MOST_STATES = 800,
    SHORTEST_CUT = 100, /* iterations */
    MARKS = 12          /* times that the log density is looked at */
};

/* Whether the later half of the marks is clearly above the earlier. */
static int is_climbing(const double *marks) {
    double rise = 0, scatter = 0;
    for (int m = 0; m < MARKS; m++) rise += (m < MARKS / 2 ? -marks[m] : marks[m]) / (MARKS / 2);
    for (int m = MARKS / 2 + 1; m < MARKS; m++) scatter += b2c_square(marks[m] - marks[m - 1]) / MARKS;
    return rise > 1 + 2 * sqrt(scatter);
}

void b2c_fit_move(const b2c_scheduled *each, b2c_context *context, const b2c_window *window) {
    b2c_fit_target(b2c_target_of(each->move, context), window);
    if (each->move->type->fit) each->move->type->fit(each->state, context, window);
}

int b2c_room_for_states(int width) { return (int)fmin(MOST_STATES, fmax(2 * B2C_FEWEST_STATES, MOST_NUMBERS / width)); }

/* Swaps of a mixture's components make every cell seem to mix. They leave this alone, and it shows how the components
 * split and merge. */
static double surprise_of_labels(b2c_context *context) {
    b2c_complete(context);
    return b2c_log_marginal(context) - b2c_log_joint(context);
}

static b2c_window cut_short(b2c_window window, int length, int trace_count) {
    for (int t = 1; t < trace_count; t++)
        memmove(window.traces + t * length, window.traces + t * window.length, (size_t)length * sizeof(double));
    window.work *= (double)window.length / length;
    window.length = length;
    return window;
}

b2c_window b2c_run_window(b2c_schedule *schedule, int length, double most_work, b2c_arena *arena) {
    b2c_context *context = schedule->context;
    const b2c_model *model = context->model;
    const b2c_ints *watched = &model->watched;
    const int room = b2c_room_for_states(model->unknowns.count);
    const int thinning = (length + room - 1) / room;
    b2c_window window = {.length = length, .width = model->unknowns.count};
    double marks[MARKS] = {0};
    window.states = B2C_NEW(arena, double, (size_t)(length / thinning) * (size_t)window.width);
    window.traces = B2C_NEW(arena, double, (size_t)length *(size_t)b2c_trace_count(model));
    const int has_labels = model->marginal && b2c_has_auxiliary_move(schedule);
    for (int k = 0; k < length; k++) {
        if (k >= SHORTEST_CUT && window.stored >= B2C_FEWEST_STATES && window.work * length > most_work)
            return cut_short(window, k, b2c_trace_count(model));
        window.work += b2c_iterate(schedule) / length;
        if ((k + 1) * MARKS / length > k * MARKS / length) marks[k * MARKS / length] = b2c_log_marginal(context);
        if ((length - 1 - k) % thinning == 0 && window.stored < length / thinning) {
            b2c_complete(context);
            b2c_save_unknowns(context, b2c_state_at(&window, window.stored++));
        }
        for (int w = 0; w < watched->count; w++)
            window.traces[w * length + k] =
                b2c_to_unconstrained(&model->graph, watched->at[w], context->position.value[watched->at[w]]);
        if (has_labels) window.traces[watched->count * length + k] = surprise_of_labels(context);
    }
    window.is_climbing = length >= MARKS && is_climbing(marks);
    return window;
}
