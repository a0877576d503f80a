// metric: dense_e
// The recovered are left out, since nothing reads them.
functions {
  vector rates(real t, vector Y, real contact, real onset, real gamma) {
    real infections = contact * Y[1] * Y[3], onsets = onset * Y[2];
    return [-infections, infections - onsets, onsets - gamma * Y[3]]';
  }
}
data { int N; real town; array[N] real day; array[N] int cases; }
parameters { real<lower=0> beta, onset, gamma, seed, size; real<lower=0, upper=1> share; }
model {
  array[N] vector[3] state = ode_rk45(rates, [town - seed, seed, 0]', 0, day, beta / town, onset, gamma);
  cases ~ neg_binomial_2(share * onset * to_vector(state[, 2]), size);
  beta ~ lognormal(-0.5, 0.5); onset ~ lognormal(-1.1, 0.25); gamma ~ lognormal(-1.4, 0.25);
  seed ~ lognormal(2.5, 1); share ~ beta(2, 2); size ~ gamma(2, 0.1);
}
