bugs2c <- function(model = NULL, data = NULL, inits = NULL, monitor = NULL, chains = 4, burnin = NULL, draws = NULL,
                   ess = 400, thin = 1, seed = sample.int(.Machine$integer.max, 1), threads = NULL, time_limit = NULL,
                   updates = NULL, dialect = NULL, code = NULL, labels = NULL) {
  if (is.function(model)) stop("a model is a file, its text, or the result of nimbleCode(), and not a function")
  if (is.null(model) == is.null(code)) stop("give either the model's file or its code")
  if (is.language(model) || any(grepl("\\{[^}]*(~|<-)", model))) { # No file has such a name.
    code <- model
    model <- NULL
  }
  options <- list(
    monitor = monitor, chains = chains, burnin = burnin, draws = draws, ess = ess, thin = thin, seed = seed,
    threads = threads, time_limit = time_limit, updates = updates
  )
  if (is.function(inits)) {
    inits <- lapply(seq_len(chains), function(chain) if ("chain" %in% names(formals(inits))) inits(chain = chain) else inits())
  }
  run <- new.env(parent = emptyenv())
  run$arguments <- list(
    file = if (!is.null(model)) path.expand(model), code = model_text(code), dialect = dialect,
    data = sources(data), inits = if (!is.null(inits)) sources(inits), labels = labels, options = options
  )
  sampled <- sample_again(run)
  run$converged <- sampled$converged
  run$verdict <- sampled$verdict
  if (!run$converged) warn_unconverged(run$verdict)
  structure(as_draws(sampled), class = c("bugs2c_fit", "bugs2c_draws", "mcmc.list"), run = run)
}

as_draws <- function(reply) {
  chains <- lapply(reply$chains, function(draws) {
    colnames(draws) <- reply$names
    coda::mcmc(draws, start = reply$start, thin = reply$thin)
  })
  structure(chains, class = c("bugs2c_draws", "mcmc.list"), numbered = reply$numbered)
}

# A labelled node also goes by its numbers.
`[.bugs2c_draws` <- function(x, i, j, drop = TRUE) {
  if (missing(j) || !is.character(j)) return(NextMethod())
  places <- match(j, attr(x, "numbered"))
  j[!is.na(places)] <- coda::varnames(x)[places[!is.na(places)]]
  class(x) <- "mcmc.list"
  if (missing(i)) x[, j, drop = drop] else x[i, j, drop = drop]
}

# Text, or the quoted block that nimbleCode() gives.
model_text <- function(code) {
  if (is.language(code)) code <- c("nimbleCode(", deparse(code, width.cutoff = 500, control = "digits17"), ")")
  if (!is.null(code)) paste(code, collapse = "\n")
}

# A list, each of whose items is a list of named values or some files' names.
sources <- function(x) {
  if (is.environment(x)) x <- as.list(x)
  if (is.character(x)) return(list(path.expand(x)))
  if (is.null(x) || (is.list(x) && is.null(names(x)) && all(vapply(x, is_source, NA)))) as.list(x) else list(x)
}

is_source <- function(x) is.list(x) || is.character(x)

# The verdict, if it is bad, comes as a warning and so not also as a note.
sample_again <- function(run) {
  run$handle <- withCallingHandlers(
    do.call(engine_object, c("sample", run$arguments, .survives = TRUE)),
    message = function(note) if (grepl("^note: the run has not converged", note$message)) invokeRestart("muffleMessage")
  )
  engine_call("draws", .object = run$handle)
}

run_of <- function(fit) {
  if (!inherits(fit, "bugs2c_fit")) stop("this is not a whole fit from bugs2c()", call. = FALSE)
  attr(fit, "run")
}

converged <- function(fit) run_of(fit)$converged

summary.bugs2c_draws <- function(object, ...) summarise(object, seq_len(coda::nvar(object)))

summarise <- function(fit, columns) {
  chains <- lapply(fit, function(chain) unclass(chain)[, columns, drop = FALSE])
  draws <- array(unlist(chains), c(dim(chains[[1]]), length(chains)))
  data.frame(engine_call("summary", draws = draws), row.names = colnames(chains[[1]]), check.names = FALSE)
}

print.bugs2c_draws <- function(x, nodes = 40, digits = 4, ...) {
  is_fit <- inherits(x, "bugs2c_fit")
  cat(if (is_fit) "A bugs2c fit:" else "From a bugs2c fit:", coda::nchain(x), "chains of", coda::niter(x), "draws\n")
  print(summarise(x, seq_len(min(nodes, coda::nvar(x)))), digits = digits, ...)
  if (coda::nvar(x) > nodes) cat("and", coda::nvar(x) - nodes, "more nodes, which summary() gives\n")
  if (is_fit) cat("Verdict:", run_of(x)$verdict, "\n")
  invisible(x)
}

# A fit that has been saved has lost its chains, so they are run again from the same seed.
held <- function(fit) {
  run <- run_of(fit)
  if (engine_status(run$handle) != "held") {
    again <- suppressMessages(sample_again(run))
    if (!identical(lapply(again$chains, as.vector), lapply(fit, as.vector))) {
      run$handle <- NULL
      stop("running the model again did not give this fit's draws: fit it anew", call. = FALSE)
    }
  }
  run$handle
}

log_likelihood <- function(fit) {
  terms <- ask(fit, "log_likelihood")
  structure(terms$values, dimnames = list(NULL, NULL, terms$names))
}

loo.bugs2c_fit <- function(x, ...) {
  terms <- log_likelihood(x)
  loo::loo(terms, r_eff = loo::relative_eff(exp(terms - rep(apply(terms, 3, max), each = prod(dim(terms)[1:2])))), ...)
}

waic.bugs2c_fit <- function(x, ...) loo::waic(log_likelihood(x), ...)
