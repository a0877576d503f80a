library(bugs2c)

# Everything is normal, so y has the covariance 1 / prior + [same town] + I.
CODE <- "model {
  for (i in 1:N) { y[i] ~ dnorm(a[town[i]], 1) }
  for (j in 1:J) { a[j] ~ dnorm(m, 1) }
  m ~ dnorm(0, prior)
}"
sales <- data.frame(y = c(3, 4, 0.5, 1, 2, 2.5), town = factor(rep(c("Oslo", "Bod\u00f8", "Alta"), each = 2)))
fit_under <- function(prior, ...) bugs2c(CODE, list(sales, list(prior = prior)), draws = 2000, seed = 1, ...)
log_density <- function(kept, prior = 1) {
  covariance <- (1 / prior + outer(sales$town, sales$town, "==") + diag(6))[kept, kept]
  -(log(det(2 * pi * covariance)) + sum(sales$y[kept] * solve(covariance, sales$y[kept]))) / 2
}
fit <- fit_under(1)
wide <- fit_under(0.25, labels = list(a = c("north", "middle", "south")))
stopifnot(
  identical(fit[, "a[3]"], fit[, "a[Oslo]"]), identical(fit[1:5, c("m", "a[1]")], fit[1:5, c("m", "a[Alta]")]),
  coda::is.mcmc.list(fit[1:2]), "a[south]" %in% coda::varnames(wide)
)

new <- predict(fit, data.frame(town = c("Oslo", "Vik")), c("y", "a"))
print(new)
draws <- cbind(as.matrix(new), fit = as.matrix(fit)[, "a[Oslo]"], m = as.matrix(fit)[, "m"])
stopifnot(
  identical(draws[, "a[Oslo]"], draws[, "fit"]), nrow(summary(new)) == 6,
  abs(var(draws[, "y[2]"] - draws[, "m"]) - 2) < 0.15,
  coda::nvar(predict(fit, data.frame(town = "Alta"))) == 1, coda::nvar(replicates(fit)) == 6,
  identical(as.matrix(replay(fit, "m"))[, 1], draws[, "m"])
)

by_town <- criteria(fit, "town")
print(by_town)
exact <- vapply(levels(sales$town), function(town) log_density(1:6) - log_density(sales$town != town), 0)
stopifnot(
  identical(rownames(by_town$pointwise), paste("town", names(exact))),
  abs(by_town$pointwise$elpd_loo - exact) < 5 * by_town$pointwise$mc_error + 0.004,
  setequal(round(criteria(fit, sales$town)$pointwise$elpd_waic, 6), round(by_town$pointwise$elpd_waic, 6)),
  all.equal(sum(attr(dic(fit), "pointwise")$leverage), dic(fit)["y", "pD"]),
  setequal(rownames(compare_models(fit, other = criteria(wide))), c("fit", "other"))
)

evidence <- unserialize(serialize(marginal_likelihood(fit), NULL))
factors <- bayes_factors(list(unit = evidence, wide = wide))
print(factors)
stopifnot(abs(factors[c("unit", "wide"), "log"] - c(log_density(1:6), log_density(1:6, 0.25))) < 0.01)

# The towns' means are independent given m, each with the variance 1.5.
scaled <- power_scaled(fit, 1.5, "m")
stopifnot(
  abs(scaled$mean - 2 * mean(sales$y) / 3.5) < 4.5 * scaled$mc_error,
  grepl("prior of m matters", attr(sensitivity(fit), "notes")), attr(sensitivity(fit, "m"), "by_prior")$m > 0.05,
  ranking(unserialize(serialize(fit, NULL)), "a", "highest")["a[Oslo]", "sucra"] > 0.7
)

page <- report(fit, tempfile(fileext = ".html"), nodes = "a[Oslo]", title = "<b>Towns</b>")
picture <- save_plot(fit, tempfile(fileext = ".svg"), "caterpillar", "a", c("a[Oslo]" = "The capital"), reference = 0)
mistake <- tryCatch(save_plot(fit, "towns.doc", "ranks", "a"), bugs2c_error = identity)
stopifnot(
  any(grepl("&lt;b&gt;Towns", readLines(page, warn = FALSE))), any(grepl("The capital", readLines(picture))),
  grepl("towns.doc", mistake$cause)
)
