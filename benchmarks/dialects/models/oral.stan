// The closed form, in vectors. The data fix each subject well, so the effects are centred.
data { int N; int J; vector[N] dose; matrix[N, J] hour; matrix[N, J] conc; vector[3] guess; }
transformed data { vector[N * J] y = to_vector(log(conc) - rep_matrix(log(dose), J)); }
parameters { matrix[N, 3] theta; vector[3] mu; vector<lower=0, upper=2>[3] omega; real<lower=0, upper=2> sigma; }
model {
  vector[N] ka = exp(theta[, 1]), ke = exp(theta[, 2] - theta[, 3]);
  matrix[N, J] decay = exp(diag_pre_multiply(-ke, hour)) - exp(diag_pre_multiply(-ka, hour));
  y ~ normal(to_vector(log(diag_pre_multiply(ka ./ (exp(theta[, 3]) .* (ka - ke)), decay))), sigma);
  for (k in 1:3) theta[, k] ~ normal(mu[k], omega[k]);
  mu ~ normal(guess, 2);
}
