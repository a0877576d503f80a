/* Factors, or any nodes, as functions of the unknown cells that they read. No chain is needed. */
#include <stdlib.h>
#include <string.h>

#include "bind/b2c_messages.h"
#include "monitor/b2c_factors.h"
#include "monitor/b2c_monitor.h"

/* A constant is found as the difference of two terms, which must be small enough to leave it exact to 1e-9. */
static const double LARGEST_CALIBRATING_TERM = 1e6;

struct b2c_evaluator {
    b2c_monitor monitor; /* its arenas serve the whole evaluator; for factors, its shares are the terms */
    b2c_state state;
    b2c_recorder recorder;
    b2c_ints inputs;
    int width, gives_factors, has_run;
    double *constants; /* by factor: its density less its log kernel, found in the first row that is evaluated */
    unsigned char *is_calibrated; /* by step: all its constants are known */
};

typedef struct {
    const b2c_factor_graph *factors;
    const int *chosen; /* factors, or the cells that are given */
    int count;
    const char *const *names;
    int name_count;
} request;

static void plan_factors(b2c_evaluator *evaluator, b2c_forward_planner *planner, const request *asked) {
    const b2c_graph *graph = asked->factors->graph;
    b2c_monitor *monitor = &evaluator->monitor;
    b2c_likelihood_term *terms = B2C_NEW(&monitor->scratch, b2c_likelihood_term, asked->count);
    for (int k = 0; k < asked->count; k++) {
        if (asked->chosen[k] < 0 || asked->chosen[k] >= asked->factors->terms.count)
            b2c_fail(&monitor->on_error, B2C_BAD_INPUT, "error: there is no such factor");
        terms[k] = asked->factors->terms.at[asked->chosen[k]];
    }
    for (int node = 0; node < graph->statement_of.count; node++)
        planner->is_held[node] = graph->role[node] & B2C_IS_UNKNOWN && graph->role[node] & B2C_IS_NEEDED;
    for (int k = 0; k < asked->count; k++)
        planner->is_held[terms[k].node] |= (graph->role[terms[k].node] & B2C_IS_UNKNOWN) != 0;
    monitor->shares = b2c_plan_terms(planner, terms, asked->count);
    monitor->forward = b2c_plan_forward(planner);
    evaluator->width = asked->count, evaluator->gives_factors = 1;
    evaluator->is_calibrated = B2C_NEW(&monitor->arena, unsigned char, monitor->shares.count);
    evaluator->constants = B2C_NEW(&monitor->arena, double, asked->count);
}

static B2C_NORETURN void refuse_to_draw(b2c_evaluator *evaluator, const b2c_graph *graph, int node) {
    b2c_message message;
    b2c_text *text = b2c_begin(&message, graph, &b2c_statement_of(graph, node)->place);
    b2c_say_target(text, graph, node);
    b2c_say(text, " has no draws in the fit, and cannot be drawn from its prior");
    b2c_show_node(&message, node);
    b2c_raise(&message, &evaluator->monitor.on_error, B2C_BAD_INPUT);
}

static void plan_prediction(b2c_evaluator *evaluator, b2c_forward_planner *planner, const request *asked) {
    const b2c_graph *graph = asked->factors->graph;
    const b2c_space *space = &graph->space[B2C_RANDOM];
    for (int k = 0; k < asked->count; k++) {
        const int cell = asked->chosen[k];
        if (cell < 0 || cell >= space->size || space->stochastic[cell] < 0)
            b2c_fail(&evaluator->monitor.on_error, B2C_BAD_INPUT, "error: there is no such unknown cell");
        planner->is_held[space->stochastic[cell]] = 1;
    }
    b2c_plan_monitor(&evaluator->monitor, planner, asked->names, asked->name_count);
    for (int k = 0; k < planner->nodes.count; k++) {
        const int node = planner->nodes.at[k];
        if (b2c_statement_of(graph, node)->flags & B2C_UNDRAWABLE || b2c_is_on_true_cycle(graph, node))
            refuse_to_draw(evaluator, graph, node);
    }
    evaluator->width = evaluator->monitor.nodes.count;
}

static void plan(b2c_evaluator *evaluator, const request *asked) {
    const b2c_graph *graph = asked->factors->graph;
    b2c_arena *arena = &evaluator->monitor.arena, *scratch = &evaluator->monitor.scratch;
    b2c_forward_planner *planner = b2c_new_forward_planner(graph, arena, scratch);
    (asked->names ? plan_prediction : plan_factors)(evaluator, planner, asked);
    b2c_sort_distinct(scratch, &planner->inputs);
    for (int k = 0; k < planner->inputs.count; k++) B2C_PUSH(arena, evaluator->inputs) = planner->inputs.at[k];
    const size_t size = (size_t)graph->space[B2C_RANDOM].size;
    b2c_init_state(graph, arena, &evaluator->state);
    evaluator->state.value =
        memcpy(B2C_NEW(arena, double, size), graph->space[B2C_RANDOM].value, size * sizeof(double));
    b2c_init_recorder(&evaluator->recorder, graph, arena);
}

static b2c_status open_evaluator(const request *asked, b2c_evaluator **result, b2c_error *error) {
    b2c_evaluator *const evaluator = calloc(1, sizeof *evaluator);
    *result = NULL;
    if (!evaluator) return b2c_out_of_memory(error);
    b2c_monitor *const monitor = &evaluator->monitor;
    monitor->on_error.error = error;
    if (setjmp(monitor->on_error.jump)) {
        const b2c_status status = monitor->on_error.status;
        b2c_free_evaluator(evaluator);
        return status;
    }
    monitor->arena.on_error = monitor->scratch.on_error = &monitor->on_error;
    plan(evaluator, asked);
    b2c_empty(&monitor->scratch);
    *result = evaluator;
    return B2C_OK;
}

b2c_status b2c_open_evaluator(const b2c_factors *factors, const int *chosen, int count, b2c_evaluator **evaluator,
                              b2c_error *error) {
    return open_evaluator(&(request){(const void *)factors, chosen, count, NULL, 0}, evaluator, error);
}

b2c_status b2c_open_predictor(const b2c_factors *factors, const int *given, int given_count, const char *const *names,
                              int count, b2c_evaluator **evaluator, b2c_error *error) {
    static const char *const no_names[] = {""};
    const request asked = {(const void *)factors, given, given_count, names ? names : no_names, count};
    return open_evaluator(&asked, evaluator, error);
}

int b2c_inputs(const b2c_evaluator *evaluator, const int **cells) {
    *cells = evaluator->inputs.at;
    return evaluator->inputs.count;
}

/* The density kernel runs row by row. The log kernel is a vector loop, and leaves out only terms of the data. */
static void run_step(b2c_evaluator *evaluator, int number, double *row) {
    const b2c_term_step *step = &evaluator->monitor.shares.at[number];
    const b2c_statement *statement = b2c_statement_of(evaluator->recorder.graph, step->term.node);
    b2c_state *state = &evaluator->state;
    double *terms = row + step->place, *constants = evaluator->constants + step->place;
    if (evaluator->is_calibrated[number]) {
        statement->log_kernel.run(state, step->rows);
#pragma omp simd
        for (int k = 0; k < step->rows->count; k++) terms[k] = state->term[k] + constants[k];
        return;
    }
    const int count = b2c_run_term_step(step, &evaluator->recorder, state);
    memcpy(terms, state->term, (size_t)count * sizeof *terms);
    if (evaluator->has_run || !step->rows || !statement->log_kernel.run) return;
    statement->log_kernel.run(state, step->rows);
    int known = 0;
    for (int k = 0; k < count; k++) {
        constants[k] = terms[k] - state->term[k];
        known += fabs(terms[k]) < LARGEST_CALIBRATING_TERM && fabs(state->term[k]) < LARGEST_CALIBRATING_TERM;
    }
    evaluator->is_calibrated[number] = known == count;
}

void b2c_evaluate_rows(b2c_evaluator *evaluator, const double *inputs, int64_t count, uint64_t key, double *rows) {
    const b2c_monitor *monitor = &evaluator->monitor;
    for (int64_t r = 0; r < count; r++, rows += evaluator->width) {
        for (int k = 0; k < evaluator->inputs.count; k++) evaluator->state.value[evaluator->inputs.at[k]] = *inputs++;
        if (evaluator->gives_factors) {
            b2c_run_forward(&monitor->forward, &evaluator->recorder, &evaluator->state, key + (uint64_t)r);
            for (int k = 0; k < monitor->shares.count; k++) run_step(evaluator, k, rows);
            evaluator->has_run = 1;
        } else {
            b2c_record_draw(monitor, &evaluator->recorder, &evaluator->state, key + (uint64_t)r, rows);
        }
    }
}

void b2c_free_evaluator(b2c_evaluator *evaluator) {
    if (!evaluator) return;
    b2c_empty(&evaluator->monitor.arena);
    b2c_empty(&evaluator->monitor.scratch);
    free(evaluator);
}
