# A model is an environment that holds all that is needed to compile it again, behind rjags's list of functions.

jags.model <- function(file, data = NULL, inits, n.chains = 1, n.adapt = 1000, quiet = FALSE) {
  if (missing(file)) stop("the model's file is missing")
  check_count(n.chains, "n.chains", 1)
  check_count(n.adapt, "n.adapt", 0)
  model <- new_model(model_lines(file), data_list(data), chain_inits(if (!missing(inits)) inits, n.chains))
  facts <- compile(model, if (is_lasting_file(file)) file)
  for (complaint in facts$unused) warning(complaint)
  if (!quiet) cat("Compiled by bugs2c:", facts$observed, "observed and", facts$unknown, "unknown cells\n")
  object <- model_object(model)
  adapt(object, n.adapt, progress.bar = if (quiet) "none" else getOption("jags.pb"))
  object
}

check_count <- function(value, name, least) {
  if (!is.numeric(value) || length(value) != 1 || !is.finite(value) || value < least) {
    stop(name, " must be a number, at least ", least, call. = FALSE)
  }
}

model_lines <- function(file) {
  if (inherits(file, "connection")) return(readLines(file, warn = FALSE))
  if (!is.character(file) || length(file) != 1) stop("the model must be a file's name or a connection", call. = FALSE)
  if (!file.exists(file) && !grepl("://", file)) stop("cannot open the model's file ", file, call. = FALSE)
  readLines(file, warn = FALSE)
}

# Packages write a model to a new temporary file for each fit. Without that name, it is compiled only once.
is_lasting_file <- function(file) {
  is.character(file) && file.exists(file) && !startsWith(normalizePath(file), normalizePath(tempdir()))
}

# JAGS sees bare numbers: a factor is its codes, and a data frame a matrix.
bare_values <- function(values, what) {
  if (length(values) && (is.null(names(values)) || !all(nzchar(names(values))))) {
    stop(what, " must be a list with a name for each value", call. = FALSE)
  }
  bare <- function(value) {
    if (is.data.frame(value)) value <- data.matrix(value)
    if (is.atomic(value) && is.object(value)) structure(unclass(value), levels = NULL) else value
  }
  lapply(values[lengths(values) > 0], bare)
}

data_list <- function(data) {
  if (!is.null(data) && !is.list(data) && !is.environment(data)) {
    stop("data must be a list or an environment", call. = FALSE)
  }
  values <- as.list(data)
  if (is.environment(data)) values <- Filter(function(value) is.numeric(value) || is.logical(value), values)
  structure(bare_values(values, "data"), is_workspace = is.environment(data))
}

chain_inits <- function(inits, n.chains) {
  chains <- seq_len(n.chains)
  if (is.function(inits)) {
    sets <- lapply(chains, function(chain) if ("chain" %in% names(formals(inits))) inits(chain = chain) else inits())
  } else if (length(inits) && is.list(inits) && all(vapply(inits, is_set_of_values, NA))) {
    if (length(inits) != n.chains) {
      stop("there are ", length(inits), " lists of initial values for ", n.chains, " chains", call. = FALSE)
    }
    sets <- unname(inits)
  } else {
    sets <- rep(list(inits), n.chains)
  }
  if (!all(vapply(sets, is_set_of_values, NA))) stop("initial values must be lists", call. = FALSE)
  lapply(sets, function(set) bare_values(as.list(set), "each set of initial values"))
}

is_set_of_values <- function(x) is.null(x) || (is.list(x) && !is.data.frame(x))

new_model <- function(code, data, state) {
  list2env(list(code = code, data = data, state = state, iteration = 0, is_adapting = TRUE), parent = emptyenv())
}

# The file, while there is one, gives its name to messages.
compile <- function(model, file = NULL) {
  model$handle <- engine_object(
    "jags_model",
    file = if (!is.null(file)) path.expand(file), code = if (is.null(file)) paste(model$code, collapse = "\n"),
    data = model$data, inits = model$state, seed = model$seed, iteration = model$iteration,
    is_paced = !nzchar(Sys.getenv("BUGS2C_EVERY_ITERATION"))
  )
  facts <- ask(model, "describe")
  if (isTRUE(attr(model$data, "is_workspace"))) facts$unused <- grep("in data$", facts$unused, value = TRUE, invert = TRUE)
  model$data <- model$data[names(model$data) %in% facts$given]
  model$seed <- facts$seed
  model$made <- facts$made
  model$variables <- facts$variables
  sync(model)
  invisible(facts)
}

# A forked process has an engine of its own, where the model goes on from its last state.
require_compiled <- function(model) {
  if (!is.environment(model)) stop("this model was made by the real rjags: call jags.model() again", call. = FALSE)
  status <- engine_status(model$handle)
  if (status == "saved") stop("JAGS model must be recompiled: call its $recompile()", call. = FALSE)
  if (status == "lost") compile(model)
  model
}

ask <- function(model, .name, ...) {
  before <- options(bugs2c.progress = if (isTRUE(getOption("jags.pb") != "none")) getOption("bugs2c.progress") else FALSE)
  on.exit(options(before))
  engine_call(.name, ..., .object = require_compiled(model)$handle)
}

advance <- function(model, iterations) {
  model$iteration <- ask(model, "update", iterations = floor(iterations))
  model$is_adapting <- FALSE
}

sync <- function(model) {
  now <- ask(model, "state")
  model$state <- now$chains
  model$iteration <- now$iteration
  invisible(NULL)
}

model_object <- function(model) {
  force(model)
  structure(class = "jags", list(
    ptr = function() model,
    data = function() c(model$data[setdiff(names(model$data), names(model$made))], model$made),
    model = function() model$code,
    state = function(internal = FALSE) {
      if (internal) model$state else lapply(model$state, function(chain) chain[!startsWith(names(chain), ".RNG.")])
    },
    nchain = function() length(model$state),
    iter = function() require_compiled(model)$iteration,
    sync = function() sync(model),
    recompile = function() {
      compile(model)
      invisible(NULL)
    }
  ))
}

model_of <- function(object) {
  if (!inherits(object, "jags")) stop("this is not a model from jags.model()", call. = FALSE)
  require_compiled(object$ptr())
}

adapt <- function(object, n.iter, end.adaptation = FALSE, ..., progress.bar = getOption("jags.pb")) {
  model <- model_of(object)
  check_count(n.iter, "n.iter", 0)
  was_adapting <- model$is_adapting
  if (was_adapting && n.iter >= 1) update.jags(object, n.iter, progress.bar = progress.bar)
  model$is_adapting <- was_adapting && !end.adaptation
  TRUE
}

# R2jags keeps a copy of this, and may later run it over the real rjags, so it uses only what both packages have.
update.jags <- function(object, n.iter = 1, by, progress.bar = getOption("jags.pb"), ...) {
  if (!is.numeric(n.iter) || length(n.iter) != 1 || !isTRUE(n.iter >= 1)) stop("n.iter must be a number, at least 1")
  before <- options(jags.pb = progress.bar)
  on.exit(options(before))
  .Call("update", object$ptr(), n.iter, PACKAGE = "rjags")
  object$sync()
  invisible(NULL)
}

# A copy of the real update.jags looks these up for its "gui" progress bar.
updatePB <- function(start.iter, end.iter, adapting) txtProgressBar(start.iter, end.iter, start.iter)
setPB <- function(pb, iter) setTxtProgressBar(pb, iter)

coef.jags <- function(object, chain = 1, ...) {
  model_of(object)
  if (!isTRUE(chain %in% seq_len(object$nchain()))) stop("there is no chain ", chain)
  object$state()[[chain]]
}

variable.names.jags <- function(object, ...) model_of(object)$variables

list.samplers <- function(object) {
  pairs <- ask(model_of(object), "samplers")
  structure(lapply(pairs, `[`, 2), names = vapply(pairs, `[`, "", 1))
}

print.jags <- function(x, ...) {
  cat("JAGS model, run by bugs2c:\n", x$model(), sep = "\n")
  has_gaps <- vapply(x$data(), anyNA, NA)
  if (!all(has_gaps)) cat("Fully observed variables:\n", names(which(!has_gaps)), "\n")
  if (any(has_gaps)) cat("Partially observed variables:\n", names(which(has_gaps)), "\n")
  invisible(x)
}
