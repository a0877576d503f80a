jags.samples <- function(model, variable.names, n.iter, thin = 1, type = "trace", force.list = FALSE, ...) {
  arrays <- lapply(monitored(model, variable.names, n.iter, thin, type, ...), structure, observations = NULL)
  types <- vapply(arrays, attr, "", "type")
  if (length(unique(type)) > 1 || force.list) split(arrays, factor(types, intersect(type, types))) else arrays
}

# An mcarray for each monitor that could be set, in the order of their names.
monitored <- function(object, variables, n.iter, thin, types, progress.bar = getOption("jags.pb"), ...) {
  before <- options(jags.pb = progress.bar)
  on.exit(options(before))
  model <- model_of(object)
  if (!is.character(variables) || !length(variables)) stop("variable.names must name some nodes", call. = FALSE)
  if (!is.character(types) || !length(types) %in% c(1, length(variables))) {
    stop("type must be one string, or one for each name", call. = FALSE)
  }
  check_count(thin, "thin", 1)
  check_count(n.iter, "n.iter", thin <- floor(thin))
  n.iter <- n.iter - n.iter %% thin
  wanted <- unique(data.frame(name = gsub("[[:space:]]", "", variables), type = types, row.names = NULL))
  wanted <- wanted[order(wanted$name, method = "radix"), ]
  iterations <- c(start = model$iteration + thin, end = model$iteration + n.iter, thin = thin)

  reply <- ask(model, "sample", names = wanted$name, types = wanted$type, iterations = n.iter, thin = thin)
  is_set <- vapply(reply$monitors, function(monitor) is.null(monitor$refusal), NA)
  for (k in which(!is_set)) {
    warning("Failed to set ", wanted$type[k], " monitor for ", wanted$name[k], "\n", reply$monitors[[k]]$refusal, call. = FALSE)
  }
  if (!any(is_set)) stop("No valid monitors set", call. = FALSE)
  model$is_adapting <- FALSE
  sync(model)
  if (!is.null(reply$failure)) warn_unconverged(reply$failure)
  arrays <- Map(new_mcarray, reply$monitors[is_set], wanted$name[is_set], wanted$type[is_set], list(iterations))
  structure(arrays, names = wanted$name[is_set])
}

new_mcarray <- function(monitor, name, type, iterations) {
  sizes <- if (is.null(dim(monitor$values))) length(monitor$values) else dim(monitor$values)
  if (length(monitor$axes)) names(sizes) <- c(character(length(sizes) - length(monitor$axes)), monitor$axes)
  structure(
    monitor$values,
    dim = sizes, class = "mcarray", varname = name, type = type, iterations = iterations,
    observations = monitor$observations
  )
}

coda.samples <- function(model, variable.names = NULL, n.iter, thin = 1, na.rm = TRUE, ...) {
  arrays <- monitored(model, variable.names, n.iter, thin, "trace", ...)
  is_pooled <- vapply(arrays, function(array) !"chain" %in% names(dim(array)), NA)
  if (any(is_pooled)) stop(names(which(is_pooled))[1], " is of all chains together: use jags.samples()")
  iterations <- attr(arrays[[1]], "iterations")
  by_variable <- lapply(unname(arrays), chain_matrices)
  chains <- lapply(seq_len(model$nchain()), function(chain) do.call(cbind, lapply(by_variable, `[[`, chain)))
  if (na.rm && anyNA(chains, recursive = TRUE)) {
    is_whole <- Reduce(`&`, lapply(chains, function(draws) !colSums(is.na(draws))))
    chains <- lapply(chains, function(draws) draws[, is_whole, drop = FALSE])
  }
  mcmc.list(lapply(chains, mcmc, start = iterations[["start"]], thin = iterations[["thin"]]))
}

dic.samples <- function(model, n.iter, thin = 1, type = "pD", ...) {
  type <- match.arg(type, c("pD", "popt"))
  if (model$nchain() < 2) stop("the penalty compares chains, so it needs two or more")
  arrays <- monitored(model, c("deviance", type), n.iter, thin, "mean", ...)
  if (length(arrays) < 2) stop("the penalised deviance is not available for this model")
  figures <- lapply(arrays, function(array) structure(as.vector(array), names = attr(array, "observations")))
  # A censored observation has a share of the deviance, but no distribution to compare between chains.
  penalty <- replace(0 * figures$deviance, names(figures[[type]]), figures[[type]])
  deviance <- structure(figures$deviance, class = "mcarray")
  structure(list(deviance = deviance, penalty = structure(penalty, class = "mcarray"), type = type), class = "dic")
}

print.dic <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  sums <- c(sum(x$deviance), sum(x$penalty), sum(x$deviance, x$penalty))
  cat(paste(c("Mean deviance: ", "penalty", "Penalized deviance:"), vapply(sums, format, "", digits = digits)), sep = "\n")
  invisible(x)
}

diffdic <- function(dic1, dic2) {
  if (!identical(dic1$type, dic2$type)) stop("the two have different kinds of penalty")
  if (!setequal(names(dic1$deviance), names(dic2$deviance))) stop("the two are of different observations")
  penalised <- function(dic) unclass(dic$deviance) + unclass(dic$penalty)
  structure(penalised(dic1) - penalised(dic2)[names(dic1$deviance)], class = "diffdic")
}

`-.dic` <- function(e1, e2) diffdic(e1, e2)

print.diffdic <- function(x, ...) {
  cat("Difference: ", sum(x), "\nSample standard error: ", sqrt(length(x)) * sd(unclass(x)), "\n", sep = "")
  invisible(x)
}
