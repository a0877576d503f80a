# Runs one job for from_r.py. Usage: Rscript from_r.R JOB_FOLDER
folder <- commandArgs(TRUE)[1]
job <- jsonlite::read_json(file.path(folder, "job.json"), simplifyVector = TRUE)
as_numbers <- function(values) lapply(values, `storage.mode<-`, "double")
data <- as_numbers(job$data)

if (job$task == "rate") {
  fit <- function(draws) bugs2c::bugs2c(job$model, data, monitor = job$monitor, draws = draws, seed = 1, burnin = if (draws == 1) 0)
  fit(1) # Python's model is already compiled and loaded too.
  seconds <- system.time(chains <- fit(job$draws))
} else if (job$task == "jagsui") {
  inits <- if (length(job$inits)) function() as_numbers(job$inits)
  seconds <- system.time(chains <- jagsUI::jags(
    data, inits, job$monitor, job$model,
    n.chains = 3, n.iter = 50000, n.burnin = 10000, n.thin = 10, verbose = FALSE
  )$samples)
} else { # One chain of JAGS for a short while, with jagsUI's modules and monitors, scaled to all its iterations.
  for (module in c("glm", "dic")) rjags::load.module(module, quiet = TRUE)
  model <- rjags::jags.model(job$model, data, as_numbers(job$inits), n.adapt = 0, quiet = TRUE)
  rjags::adapt(model, 100, end.adaptation = TRUE)
  seconds <- draws <- NULL
  while (sum(seconds[["user.self"]]) < job$seconds && NROW(draws) < 4000) {
    more <- system.time(block <- rjags::coda.samples(model, c(job$monitor, "deviance"), 10 * max(2, NROW(draws)), thin = 10))
    seconds <- if (is.null(seconds)) more else seconds + more
    draws <- rbind(draws, block[[1]])
  }
  seconds[["elapsed"]] <- seconds[["user.self"]] * 15000 / nrow(draws)
  chains <- coda::mcmc.list(coda::mcmc(draws))
}
draws <- as.matrix(chains)
writeBin(c(seconds[["elapsed"]], ncol(draws), length(chains), draws), file.path(folder, "result.bin"))
