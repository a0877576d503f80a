/* Functions of a map of neighbouring areas. */
#include <string.h>

#include "routines/b2c_views.h"

/* The area, from 0, at the far end of one link of a map of n areas; -1 if there is no such link or area. */
static int neighbour(const b2c_view *adjacent, const b2c_view *weights, int link, int area, int n) {
    const double other = link < adjacent->rows && link < weights->rows ? element(adjacent, link) - 1 : NAN;
    return other >= 0 && other < n && other != area ? (int)other : -1;
}

static int root_of(double *parent, int area) {
    while ((int)parent[area] != area) area = (int)(parent[area] = parent[(int)parent[area]]);
    return area;
}

/* The connected pieces of a map given as (adj, w, num); NaN unless each link is listed from both ends with one weight. */
void b2c_count_pieces(b2c_state *state, const b2c_view *views) {
    const b2c_view *adjacent = &views[1], *weights = &views[2], *counts = &views[3];
    const int n = counts->rows;
    double *parent = state->work, *balance = parent + n, pieces = n;
    int is_legal = 1;
    for (int i = 0; i < n; i++) parent[i] = i, balance[i] = 0;
    for (int i = 0, link = 0; i < n && is_legal; i++)
        for (int k = 0; k < element(counts, i) && is_legal; k++, link++) {
            const int j = neighbour(adjacent, weights, link, i, n);
            if (!(is_legal = j >= 0)) break;
            const int a = root_of(parent, i), b = root_of(parent, j);
            const double mark =
                element(weights, link) * (1.5 + sin(i * (double)j + i + j)); /* the same from either end */
            balance[i] += mark, balance[j] -= mark;
            if (a != b) parent[a] = b, pieces--;
        }
    for (int i = 0; i < n; i++) is_legal &= fabs(balance[i]) < 1e-4;
    copy_out(views, &pieces, is_legal);
}

/* M^(-1/2) C M^(1/2) for a map given as (adj, C, num, M); NaN unless that is symmetric to three digits. */
void b2c_map_matrix(b2c_state *state, const b2c_view *views) {
    const b2c_view *adjacent = &views[1], *weights = &views[2], *counts = &views[3], *scales = &views[4];
    const int n = counts->rows;
    double *a = memset(state->work, 0, (size_t)size_of(views) * sizeof *a);
    int is_legal = scales->rows >= n;
    for (int i = 0, link = 0; i < n && is_legal; i++)
        for (int k = 0; k < element(counts, i) && is_legal; k++, link++) {
            const int j = neighbour(adjacent, weights, link, i, n);
            if ((is_legal = j >= 0))
                a[i * n + j] += element(weights, link) * sqrt(element(scales, j) / element(scales, i));
        }
    for (int i = 0; i < n; i++)
        for (int j = 0; j < i; j++) {
            is_legal &= fabs(a[i * n + j] - a[j * n + i]) <= 0.01 * fabs(a[i * n + j]);
            a[i * n + j] = a[j * n + i] = (a[i * n + j] + a[j * n + i]) / 2;
        }
    copy_out(views, a, is_legal);
}
