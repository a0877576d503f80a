library(bugs2c)

# Each a[j] has the posterior N(sum(y) / (n + 1), 1 / (n + 1)), and each b[j] has N(z[j, 1] / 2, 1 / 2).
CODE <- "model {
  for (i in 1:length(y)) { y[i] ~ dnorm(a[town[i]], 1) }
  for (j in 1:2) { a[j] ~ dnorm(0, 1) }
  for (k in 1:3) { z[k, 1] ~ dnorm(b[k], 1)\n b[k] ~ dnorm(0, 1) }
}"
data <- list(
  y = c(3, 6, -4), town = factor(c("Oslo", "Oslo", "Bod\u00f8")), unused = mean,
  z = matrix(c(2L, 4L, NA, 0L, 0L, 0L), 3, dimnames = list(c("ash", "elm", "oak"), NULL))
)
set.seed(1)
fit <- bugs2c(code = CODE, data = data, monitor = c("a", "b"))
table <- summary(fit)
stopifnot(
  converged(fit), coda::is.mcmc.list(fit), coda::nchain(fit) == 4,
  identical(rownames(table), c("a[Bod\u00f8]", "a[Oslo]", "b[ash]", "b[elm]", "b[oak]")),
  abs(table$mean - c(-2, 3, 1, 2, 0)) < 4 * table$mc_error,
  coda::gelman.diag(fit)$psrf[, 1] < 1.02
)
print(fit)
set.seed(1)
stopifnot(identical(as.matrix(fit), as.matrix(bugs2c(code = CODE, data = data, monitor = c("a", "b"), threads = 1))))

mistake <- tryCatch(bugs2c(code = CODE, data = data[-2]), bugs2c_error = identity)
short <- tryCatch(bugs2c(code = CODE, data = data, draws = 20), warning = identity)
stopifnot(grepl("town", mistake$cause), inherits(short, "bugs2c_unconverged"))

terms <- log_likelihood(fit)
stopifnot(
  all.equal(terms[, 2, "y[1]"], dnorm(3, as.vector(fit[[2]][, 2]), log = TRUE)),
  abs(terms[, , "y[3]"] - dnorm(-4, sd = sqrt(2), log = TRUE)) < 1e-3, # Its own effect is integrated out.
  identical(log_likelihood(unserialize(serialize(fit, NULL))), terms)
)

if (requireNamespace("loo", quietly = TRUE)) stopifnot(nrow(suppressWarnings(loo::loo(fit))$pointwise) == 5)
if (requireNamespace("posterior", quietly = TRUE)) {
  stopifnot(all.equal(as.numeric(posterior::summarise_draws(fit, "mean")$mean), table$mean))
}
if (requireNamespace("bayesplot", quietly = TRUE)) {
  stopifnot(nrow(bayesplot::mcmc_intervals_data(fit, regex_pars = "^b")) == 3)
}

# NIMBLE's quoted code, and a data frame.
quoted <- quote({
  for (i in 1:2) y[i] ~ dnorm(m, sd = 2)
  m ~ dnorm(0, sd = 2)
})
table <- summary(bugs2c(quoted, data.frame(y = c(1, 5)), inits = function(chain) list(m = chain), seed = 1))
stopifnot(abs(table["m", "mean"] - 2) < 4 * table["m", "mc_error"])
