/* One call for R's .C, which passes every argument as a pointer. It needs none of R's headers. */
#include <stdio.h>
#include <string.h>

#include "counts.h"

/* `message` comes in as blanks, and goes out empty or with the reason for failing. */
void sample_counts(const double *counts, const int *days, const int *seed, const int *draws, double *rates,
                   char **message) {
    const int64_t shape = *days;
    const b2c_array data = {.name = "count", .rank = 1, .shape = &shape, .values = counts};
    const char *const name = "rate";
    b2c_model *model = NULL;
    b2c_monitor *monitor = NULL;
    b2c_chain *chain = NULL;
    b2c_error error;
    const int has_failed = counts_bind(&data, 1, NULL, (uint64_t)*seed, &model, &error) ||
                           counts_select(model, &name, 1, &monitor, &error) ||
                           counts_start(model, NULL, 0, (uint64_t)*seed, 0, &chain, &error) ||
                           counts_adapt(chain, -1, &error) || counts_draw(chain, monitor, *draws, 1, rates, &error);
    snprintf(*message, strlen(*message) + 1, "%s", has_failed ? error.text : "");
    counts_free_chain(chain);
    counts_free_monitor(monitor);
    counts_free_model(model);
}
