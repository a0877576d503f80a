/* Refit a model each time that a count arrives on standard input. Usage: echo 3 5 4 | refit */
#include <stdio.h>
#include <stdlib.h>

#include "counts.h"

enum { MOST_DAYS = 10000, DRAWS = 4000 };

static b2c_error error;

static void check(b2c_status status) {
    if (status == B2C_OK) return;
    fprintf(stderr, "%s\n", error.text);
    exit(EXIT_FAILURE);
}

/* The posterior mean of the rate. The chain starts at `guess`, the answer of the day before. */
static double fit(const double *counts, int64_t days, double guess) {
    static double draws[DRAWS];
    const char *const name = "rate";
    const b2c_array data = {.name = "count", .rank = 1, .shape = &days, .values = counts};
    const b2c_array start = {.name = name, .values = &guess};
    const uint64_t seed = (uint64_t)days;
    b2c_model *model;
    b2c_monitor *monitor;
    b2c_chain *chain;
    check(counts_bind(&data, 1, NULL, seed, &model, &error));
    check(counts_select(model, &name, 1, &monitor, &error));
    check(counts_start(model, &start, 1, seed, 0, &chain, &error));
    check(counts_adapt(chain, -1, &error));
    check(counts_draw(chain, monitor, DRAWS, 1, draws, &error));
    counts_free_chain(chain);
    counts_free_monitor(monitor);
    counts_free_model(model);

    double mean = 0;
    for (int k = 0; k < DRAWS; k++) mean += draws[k] / DRAWS;
    return mean;
}

int main(void) {
    static double counts[MOST_DAYS];
    double rate = 1;
    for (int day = 1; day <= MOST_DAYS && scanf("%lf", &counts[day - 1]) == 1; day++) {
        rate = fit(counts, day, rate);
        printf("day %d: rate %.3f\n", day, rate);
        fflush(stdout);
    }
    return EXIT_SUCCESS;
}
