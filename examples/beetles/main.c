/* Sample the beetles model on four threads. Usage: beetles [SEED [FILE]]; FILE gets the draws as raw doubles. */
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "beetles.h"

enum { CHAINS = 4, DRAWS = 5000, NODES = 2 };

static const char *const names[NODES] = {"alpha", "beta"};

typedef struct {
    const b2c_model *model;
    const b2c_monitor *monitor;
    uint64_t seed;
    int number;
    double draws[DRAWS][NODES];
    b2c_status status;
    b2c_error error;
} chain_job;

static void *run_chain(void *argument) {
    chain_job *job = argument;
    b2c_chain *chain;
    /* NULL asks for the initial values that the model file holds. */
    job->status = beetles_start(job->model, NULL, 0, job->seed, job->number, &chain, &job->error);
    if (job->status != B2C_OK) return NULL;
    job->status = beetles_adapt(chain, -1, &job->error);
    if (job->status == B2C_OK) job->status = beetles_draw(chain, job->monitor, DRAWS, 1, job->draws[0], &job->error);
    beetles_free_chain(chain);
    return NULL;
}

static void fail(const char *message) {
    fprintf(stderr, "%s\n", message);
    exit(EXIT_FAILURE);
}

static void print_statistics(const chain_job *jobs, int node) {
    double mean = 0, variance = 0;
    for (int c = 0; c < CHAINS; c++)
        for (int d = 0; d < DRAWS; d++) mean += jobs[c].draws[d][node] / (CHAINS * DRAWS);
    for (int c = 0; c < CHAINS; c++)
        for (int d = 0; d < DRAWS; d++) variance += pow(jobs[c].draws[d][node] - mean, 2) / (CHAINS * DRAWS);
    printf("%-5s  mean %7.2f  sd %5.2f\n", names[node], mean, sqrt(variance));
}

static void write_draws(const chain_job *jobs, const char *path) {
    FILE *file = fopen(path, "wb");
    if (!file) fail("cannot open the file for the draws");
    size_t written = 0;
    for (int c = 0; c < CHAINS; c++) written += fwrite(jobs[c].draws, sizeof jobs[c].draws, 1, file);
    if (fclose(file) != 0 || written != CHAINS) fail("cannot write the draws");
}

int main(int argc, char **argv) {
    uint64_t seed = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;

    /* The library stores the model file's data. Any array given here replaces the one of its name. */
    const int64_t doses[] = {8};
    const double deaths[] = {6, 13, 18, 28, 52, 53, 61, 60};
    const b2c_array data[] = {{.name = "r", .rank = 1, .shape = doses, .values = deaths}};

    b2c_model *model;
    b2c_monitor *monitor;
    b2c_error error;
    if (beetles_bind(data, 1, NULL, seed, &model, &error) != B2C_OK) fail(error.text);
    if (beetles_select(model, names, NODES, &monitor, &error) != B2C_OK) fail(error.text);

    static chain_job jobs[CHAINS];
    pthread_t threads[CHAINS];
    for (int c = 0; c < CHAINS; c++) {
        jobs[c] = (chain_job){.model = model, .monitor = monitor, .seed = seed, .number = c};
        if (pthread_create(&threads[c], NULL, run_chain, &jobs[c]) != 0) fail("cannot start a thread");
    }
    for (int c = 0; c < CHAINS; c++) pthread_join(threads[c], NULL);
    for (int c = 0; c < CHAINS; c++)
        if (jobs[c].status != B2C_OK) fail(jobs[c].error.text);

    for (int node = 0; node < NODES; node++) print_statistics(jobs, node);
    if (argc > 2) write_draws(jobs, argv[2]);
    beetles_free_monitor(monitor);
    beetles_free_model(model);
    return EXIT_SUCCESS;
}
