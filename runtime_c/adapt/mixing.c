/* How well a window mixed. */
#include "adapt/b2c_adapt.h"

/* The top-level unknowns and those with the most factors, which are usually the slowest, and a few of the rest. */
void b2c_choose_watched(b2c_planner *planner) {
    b2c_model *model = planner->model;
    const b2c_site *const end = model->sites.at + model->sites.count;
    b2c_ints levels = {0}, cells = {0};
    for (const b2c_site *site = model->sites.at; site != end; site++)
        B2C_PUSH(planner->builder.scratch, levels) = site->factor_count;
    b2c_sort_distinct(planner->builder.scratch, &levels);
    for (int pass = 0; pass < 2; pass++)
        for (int level = levels.count - 1; level >= 0 && model->watched.count < B2C_MOST_WATCHED; level--) {
            cells.count = 0;
            for (const b2c_site *site = model->sites.at; site != end; site++) {
                const int is_parameter =
                    site->kind.is_top_level && model->graph.table[site->kind.statement].row_count <= B2C_MOST_WATCHED;
                const int is_chosen = site->factor_count == levels.at[level] && is_parameter != pass &&
                                      !(site->kind.site_class & B2C_MARGINALISED_SITES && model->targets.count);
                for (int k = 0; is_chosen && k < site->kind.size; k++)
                    B2C_PUSH(planner->builder.scratch, cells) = b2c_cells_of_site(model, site)[k];
            }
            const int has_room = cells.count <= (B2C_MOST_WATCHED - model->watched.count) / 2;
            for (int k = 0; k < cells.count; k += has_room ? 1 : cells.count / B2C_WATCHED_PEERS + 1)
                B2C_PUSH(&model->arena, model->watched) = cells.at[k];
        }
}

/* The trace becomes its distance from its mean. */
static void find_variogram(b2c_variogram *feature, double *x, int length) {
    double mean = 0;
    *feature = (b2c_variogram){0};
    for (int k = 0; k < length; k++) mean += (x[k] - x[0]) / length;
    feature->mean = mean += x[0];
    for (int power = 0, lag = 1; power < B2C_LAGS && lag < length; power++, lag *= 2) {
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int k = lag; k < length; k++) sum += b2c_square(x[k] - x[k - lag]);
        feature->jump[power] = sum / (2 * (length - lag));
    }
    for (int k = 0; k < length; k++) x[k] = fabs(x[k] - mean), feature->variance += x[k] * x[k] / length;
}

/* As if the trace were autoregressive, judged at the longest lag at which its correlation is still clear of noise. */
double b2c_autocorrelation_time(const b2c_variogram *feature, double variance, int length) {
    double time = 1;
    for (int power = 0, lag = 1; power < B2C_LAGS && 2 * lag < length / 2; power++, lag *= 2) {
        const double correlation = 1 - feature->jump[power] / variance;
        if (!(correlation > (power ? B2C_CLEAR_CORRELATION + 2 / sqrt(length) : 0))) break;
        const double each = pow(correlation, 1.0 / lag);
        time = fmax(time, fmin((1 + each) / (1 - each), (double)length * length));
    }
    return time;
}

double b2c_measure_mixing(b2c_trial *trial, const b2c_window *window, int traces) {
    double worst = 1, spread = 0;
    for (int f = 0; f < 2 * traces; f++) {
        b2c_variogram *feature = &trial->features[f];
        find_variogram(feature, window->traces + f / 2 * window->length, window->length);
        worst = fmax(worst, b2c_autocorrelation_time(feature, feature->variance, window->length));
        spread += feature->variance;
    }
    return spread > 0 || traces == 1 ? worst : window->length;
}
