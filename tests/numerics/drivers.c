/* What Python cannot reach in the runtime's headers: inline functions, in vector loops, and the sizes of structs. */
#include "numerics/b2c_ars.h"
#include "numerics/b2c_math.h"
#include "numerics/b2c_slice.h"

#define VECTOR_LOOP(name)                                                                                              \
    void map_##name(const double *x, double *y, int n) {                                                               \
        _Pragma("omp simd") for (int i = 0; i < n; i++) y[i] = b2c_##name(x[i]);                                       \
    }

VECTOR_LOOP(exp)
VECTOR_LOOP(expm1)
VECTOR_LOOP(log)
VECTOR_LOOP(log1p)
VECTOR_LOOP(log1p_unit)
VECTOR_LOOP(loggam)
VECTOR_LOOP(digamma)
VECTOR_LOOP(phi)
VECTOR_LOOP(log_phi)

double next_uniform(b2c_rng *rng) { return b2c_uniform(rng); }
double next_normal(b2c_rng *rng) { return b2c_normal(rng); }
double next_exponential(b2c_rng *rng) { return b2c_exponential(rng); }

const int size_of_rng = sizeof(b2c_rng), size_of_ars = sizeof(b2c_ars), size_of_slice = sizeof(b2c_slice);
