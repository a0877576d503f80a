# Runs one job for from_r.py. Usage: Rscript from_r.R JOB_FOLDER
folder <- commandArgs(TRUE)[1]
job <- jsonlite::read_json(file.path(folder, "job.json"), simplifyVector = TRUE)
as_numbers <- function(values) lapply(values, `storage.mode<-`, "double")
data <- as_numbers(job$data)

if (job$task == "rate") {
  fit <- function(draws) bugs2c::bugs2c(job$model, data, monitor = job$monitor, draws = draws, seed = 1, burnin = if (draws == 1) 0)
  fit(1) # Python's model is already compiled and loaded too.
  seconds <- system.time(chains <- fit(job$draws))
} else {
  inits <- if (length(job$inits)) function() as_numbers(job$inits)
  seconds <- system.time(chains <- jagsUI::jags(
    data, inits, job$monitor, job$model,
    n.chains = 3, n.iter = 50000 * job$share, n.burnin = 10000 * job$share, n.thin = 10, verbose = FALSE
  )$samples)
}
draws <- as.matrix(chains)
writeBin(c(seconds[["elapsed"]], ncol(draws), length(chains), draws), file.path(folder, "result.bin"))
