# What can be asked of a fit. The engine does the work, in bugs2c/r_engine/analyses.py.

ask <- function(.fit, .name, ...) {
  handle <- held(.fit) # first, since it may make requests of its own
  engine_call(.name, ..., .object = handle)
}

as_table <- function(reply) {
  table <- data.frame(reply$columns, row.names = reply$rows, check.names = FALSE)
  structure(table, notes = reply$notes, class = c("bugs2c_table", "data.frame"))
}

print.bugs2c_table <- function(x, digits = 4, ...) {
  print(as.data.frame(x), digits = digits, ...)
  writeLines(as.character(attr(x, "notes")))
  invisible(x)
}

print.bugs2c_result <- function(x, ...) {
  writeLines(attr(x, "text"))
  invisible(x)
}

# It keeps the engine's own form, so that models can be compared after readRDS with no run.
as_result <- function(fields, reply, class) {
  structure(fields, text = reply$text, stored = reply$stored, class = c(class, "bugs2c_result"))
}

predict.bugs2c_fit <- function(object, newdata = NULL, monitor = NULL, fresh = NULL, seed = NULL, ...) {
  chkDots(...)
  as_draws(ask(object, "predict", data = sources(newdata), monitor = monitor, fresh = fresh, seed = seed))
}

replay <- function(fit, monitor) as_draws(ask(fit, "replay", monitor = monitor))

replicates <- function(fit, variables = NULL) as_draws(ask(fit, "replicates", variables = variables))

dic <- function(fit) {
  tables <- lapply(ask(fit, "dic"), as_table)
  structure(tables$dic, pointwise = tables$pointwise)
}

criteria <- function(fit, group = NULL, integrate = TRUE, refit = NULL, folds = NULL) {
  reply <- ask(fit, "criteria", group = group, integrate = integrate, refit = refit, folds = folds)
  as_result(lapply(reply[c("dic", "predictive", "pointwise")], as_table), reply, "bugs2c_criteria")
}

marginal_likelihood <- function(fit, seed = NULL) {
  reply <- ask(fit, "marginal_likelihood", seed = seed)
  as_result(reply[c("log", "error")], reply, "bugs2c_marginal_likelihood")
}

# Each model is a fit, or what `analyse` made of one. One with no name is called as it was written.
stored_forms <- function(models, written, class, analyse) {
  if (length(models) == 1 && identical(class(models[[1]]), "list")) {
    models <- models[[1]]
    written <- seq_along(models)
  }
  given <- if (is.null(names(models))) "" else names(models)
  names(models) <- make.unique(ifelse(nzchar(rep_len(given, length(models))), given, as.character(written)))
  lapply(models, function(model) attr(if (inherits(model, class)) model else analyse(model), "stored"))
}

compare_models <- function(...) {
  models <- stored_forms(list(...), substitute(list(...))[-1], "bugs2c_criteria", criteria)
  as_table(engine_call("compare", models = models))
}

bayes_factors <- function(...) {
  models <- stored_forms(list(...), substitute(list(...))[-1], "bugs2c_marginal_likelihood", marginal_likelihood)
  as_table(engine_call("bayes_factors", models = models))
}

sensitivity <- function(fit, nodes = NULL) {
  tables <- lapply(ask(fit, "sensitivity", nodes = nodes), as_table)
  structure(tables$together, by_prior = tables$by_prior)
}

power_scaled <- function(fit, power, nodes = NULL, scaled = NULL) {
  as_table(ask(fit, "power_scaled", power = power, nodes = nodes, scaled = scaled))
}

ranking <- function(fit, nodes = NULL, best = "lowest") as_table(ask(fit, "ranking", nodes = nodes, best = best))

report <- function(fit, file = "report.html", nodes = NULL, title = NULL, criteria = NULL) {
  ask(fit, "report", file = path.expand(file), nodes = nodes, title = title, criteria = criteria)
  invisible(file)
}

save_plot <- function(fit, file, kind, nodes = NULL, labels = NULL, ...) {
  ask(fit, "save_plot", file = path.expand(file), kind = kind, nodes = nodes, labels = labels, options = list(...))
  invisible(file)
}
