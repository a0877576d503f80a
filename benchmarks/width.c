/* The C side of width.py: the CPU seconds of each step of its run, as JSON lines. Usage: width ROWS */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "width.h"

enum { BURN_IN = 100, DRAWS = 500, SEED = 1 };

static b2c_error error;
static clock_t last;

/* Ends a step; one with no label is not timed. */
static void step(const char *label, b2c_status status) {
    if (status != B2C_OK) fprintf(stderr, "%s\n", error.text), exit(EXIT_FAILURE);
    if (label) printf("{\"%s\": %f}\n", label, (double)(clock() - last) / CLOCKS_PER_SEC);
    last = clock();
}

static void draw(const char *label, const b2c_model *model, b2c_chain *chain, const char *name) {
    b2c_monitor *monitor;
    const b2c_node *nodes;
    step(NULL, width_select(model, &name, 1, &monitor, &error));
    double *rows = malloc(sizeof *rows * DRAWS * (size_t)width_nodes(monitor, &nodes));
    step(label, width_draw(chain, monitor, DRAWS, 1, rows, &error));
    free(rows);
    width_free_monitor(monitor);
}

int main(int argc, char **argv) {
    const int64_t n = argc > 1 ? atol(argv[1]) : 0;
    double *cells = malloc(3 * sizeof *cells * (size_t)n);
    FILE *file = fopen("data.f64", "rb");
    if (!file || fread(cells, 3 * sizeof *cells, (size_t)n, file) != (size_t)n) return EXIT_FAILURE;
    const b2c_array data[] = {
        {"y", 1, &n, cells, NULL}, {"x", 1, &n, cells + n, NULL}, {"g", 1, &n, cells + 2 * n, NULL}};

    b2c_model *model;
    b2c_chain *chain;
    last = clock();
    step("bind", width_bind(data, 3, NULL, SEED, &model, &error));
    step("start", width_start(model, NULL, 0, SEED, 0, &chain, &error));
    step("burn in", width_adapt(chain, BURN_IN, &error));
    draw("draw", model, chain, "b");
    draw("draw, monitoring u", model, chain, "u");
    return EXIT_SUCCESS;
}
