// metric: dense_e
functions {
  vector rates(real t, vector C, real Vmax, real Km, real k12, real k21) {
    real flow = k12 * C[1] - k21 * C[2];
    return [-Vmax * C[1] / (Km + C[1]) - flow, flow]';
  }
}
data { int N; int J; vector[N] dose; array[N, J] real hour; array[N] vector[J] conc; vector[2] guess; }
transformed data { array[N] vector[J] y = log(conc); }
parameters {
  matrix[N, 2] theta; vector[2] mu; vector<lower=0, upper=2>[2] omega;
  real<lower=0> Km, k12, k21; real<lower=0, upper=2> sigma;
}
model {
  for (i in 1:N) {
    array[J] vector[2] level = ode_rk45(rates, [dose[i] * exp(-theta[i, 2]), 0]', 0, hour[i], exp(theta[i, 1]), Km, k12, k21);
    y[i] ~ normal(log(level[, 1]), sigma);
  }
  for (k in 1:2) theta[, k] ~ normal(mu[k], omega[k]);
  mu ~ normal(guess, 1);
  Km ~ lognormal(1, 1); k12 ~ lognormal(-1, 1); k21 ~ lognormal(-1, 1);
}
