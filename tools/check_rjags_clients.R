# Runs the help pages' examples of packages that use rjags, and compares the stand-in's draws with those of JAGS.
#
#   Rscript check_rjags_clients.R run real.rds jagsUI::jags gemtc::mtc.run my-script.R ...
#   R_LIBS=LIBRARY Rscript check_rjags_clients.R run ours.rds jagsUI::jags gemtc::mtc.run my-script.R ...
#   Rscript check_rjags_clients.R compare real.rds ours.rds
#
# An example is PACKAGE::TOPIC, the path of an .Rd file, or a script. Every mcmc.list that it leaves behind is compared.
# A statement that fails is reported and passed over, since some fail over JAGS too.

chains_in <- function(x, name, depth = 0) {
  if (inherits(x, "rjags")) x <- coda::as.mcmc(x)
  if (inherits(x, "mcmc.list")) return(structure(list(x), names = name))
  if (isS4(x)) x <- attributes(x)
  if (!is.list(x) || depth > 2) return(NULL)
  x <- unclass(x)
  do.call(c, lapply(seq_along(x), function(k) chains_in(x[[k]], paste0(name, "$", names(x)[k]), depth + 1)))
}

describe <- function(chains) {
  draws <- as.matrix(chains)
  size <- apply(draws, 2, function(node) posterior::ess_mean(matrix(node, ncol = coda::nchain(chains))))
  data.frame(node = colnames(draws), mean = colMeans(draws), sd = apply(draws, 2, sd), ess = size, draws = nrow(draws))
}

script_of <- function(example) {
  if (endsWith(example, ".R")) return(example)
  parts <- strsplit(example, "::")[[1]]
  if (length(parts) == 2) library(parts[1], character.only = TRUE)
  page <- if (length(parts) == 2) tools::Rd_db(parts[1])[[paste0(parts[2], ".Rd")]] else example
  tools::Rd2ex(page, script <- tempfile(), commentDontrun = FALSE)
  script
}

run <- function(example) {
  rm(list = ls(globalenv()), envir = globalenv())
  set.seed(1)
  attempt <- function(call) tryCatch({capture.output(source(exprs = call, print.eval = TRUE)); NULL}, error = conditionMessage)
  calls <- parse(script_of(example))
  seconds <- system.time(failures <- unlist(lapply(seq_along(calls), function(k) attempt(calls[k]))))[["elapsed"]]
  message("== ", example, " (", round(seconds), " s): ", if (length(failures)) toString(failures) else "ran")
  lapply(chains_in(as.list(globalenv(), sorted = TRUE), example), describe)
}

compare <- function(real, ours) {
  for (name in names(real)) {
    both <- if (name %in% names(ours)) merge(real[[name]], ours[[name]], by = "node")
    if (is.null(both)) {
      cat(name, "is MISSING\n")
      next
    }
    z <- with(both, abs(mean.x - mean.y) / sqrt(sd.x^2 / ess.x + sd.y^2 / ess.y))
    is_alike <- identical(real[[name]]$node, ours[[name]]$node) && real[[name]]$draws[1] == ours[[name]]$draws[1]
    cat(sprintf(
      "%-50s %4d nodes, largest z %4.1f (%s), least ESS %5.0f and %5.0f%s\n", name, length(z), max(0, z, na.rm = TRUE),
      c(both$node[which.max(z)], "")[1], min(both$ess.x, na.rm = TRUE), min(both$ess.y, na.rm = TRUE),
      if (is_alike) "" else "; OTHER NODES OR LENGTH"
    ))
  }
}

# The examples work in the global environment, so these functions move out of it.
tool <- list2env(as.list(globalenv()), parent = parent.env(globalenv()))
for (name in ls(tool)) environment(tool[[name]]) <- tool
with(tool, {
  arguments <- commandArgs(TRUE)
  if (arguments[1] == "run") {
    grDevices::pdf(NULL)
    saveRDS(do.call(c, lapply(arguments[-(1:2)], run)), arguments[2])
  } else {
    compare(readRDS(arguments[2]), readRDS(arguments[3]))
  }
})
