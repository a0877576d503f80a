library(rjags)

# m has the posterior N(1, 1 / 3), and each observation's pD is 1 / 3.
CODE <- "model {
  m ~ dnorm(0, 1)
  for (i in 1:3) { y[i] ~ dnorm(m, 1) }
  for (i in 1:2) { for (j in 2:3) { a[i, j] ~ dnorm(10 * i + j, 1e4) } }
  v[1] <- m
}"
seeded <- function(chain) list(.RNG.name = "base::Super-Duper", .RNG.seed = chain + 0.5)
new_model <- function(data = list(y = c(1, NA, 2)), inits = seeded, ...) {
  jags.model(textConnection(CODE), data, inits, n.chains = 2, quiet = TRUE, ...)
}
fails <- function(code, pattern) grepl(pattern, tryCatch({code; ""}, condition = conditionMessage))

# Draws, their names and their numbers.
model <- new_model()
update(model, 100000)
draws <- coda.samples(model, c("v", "m", "a", "a[2,2:3]"), 200001, thin = 50)
stopifnot(
  identical(varnames(draws), c("a[1,2]", "a[2,2]", "a[1,3]", "a[2,3]", "a[2,2]", "a[2,3]", "m", "v")),
  identical(attr(draws[[2]], "mcpar"), c(101050, 301000, 50)),
  model$iter() == 301000,
  abs(colMeans(as.matrix(draws)) - c(12, 22, 13, 23, 22, 23, 1, 1)) < 4 * sqrt(1 / 3 / 8000),
  effectiveSize(draws[, "m"]) > 6500
)
arrays <- jags.samples(model, c("a", "a[,3]", "y", "deviance"), 1000)
stopifnot(
  identical(dim(arrays$a), c(2L, 3L, iteration = 1000L, chain = 2L)),
  is.na(arrays$a[, 1, , ]), arrays$y[3, , ] == 2,
  identical(varnames(as.mcmc.list(arrays$`a[,3]`)), c("a[1,3]", "a[2,3]")),
  abs(summary(arrays$a, mean)$stat[, 3] - c(13, 23)) < 0.01,
  nvar(coda.samples(model, "a", 1000, na.rm = FALSE)) == 6
)
moments <- jags.samples(model, c("m", "m", "WAIC"), 5000, type = c("mean", "variance", "mean"))
stopifnot(
  abs(moments$mean$m - 1) < 0.05, abs(moments$variance$m - 1 / 3) < 0.05,
  abs(moments$mean$WAIC - (c(0, 1) / 3 + 1 / 18)) < 0.06
)
dic <- dic.samples(model, 2000)
stopifnot(
  identical(names(dic$penalty), c("y[1]", "y[3]")), abs(dic$penalty - 1 / 3) < 0.06,
  abs(dic$deviance - (log(2 * pi) + 1 / 3 + c(0, 1))) < 0.1, sum(dic - dic) == 0
)

# Seeds fix the draws, and leave R's own stream alone.
first <- function(model) as.matrix(coda.samples(model, "m", 5))
set.seed(1)
before <- .Random.seed
stopifnot(
  identical(first(new_model()), first(new_model())),
  !identical(first(new_model(inits = NULL)), first(new_model(inits = NULL))),
  identical(before, .Random.seed),
  length(unique(parallel.seeds("base::BaseRNG", 3))) == 3
)

# The state is valid as initial values, and a saved model needs compiling again.
state <- model$state(internal = TRUE)
stopifnot(
  identical(is.na(state[[1]]$y), c(TRUE, FALSE, TRUE)), state[[2]]$.RNG.name == "base::Super-Duper",
  !identical(state[[1]]$.RNG.state, state[[2]]$.RNG.state),
  coef(new_model(inits = state, n.adapt = 0), 2)$m == state[[2]]$m
)
saved <- unserialize(serialize(model, NULL))
stopifnot(identical(saved$state(), model$state()), saved$data()$y[3] == 2, fails(coef(saved), "recompile"))
saved$recompile()
stopifnot(abs(mean(as.matrix(coda.samples(saved, "m", 4000))) - 1) < 0.04)

# Mistakes are conditions, and leave the model usable.
mistake <- tryCatch(jags.model(textConnection("model {\n  m ~ dnrom(0, 1)\n}")), bugs2c_error = identity)
stopifnot(
  mistake$line == 2, grepl("dnrom", mistake$cause),
  fails(new_model(list(y = 1:3, z = "text")), 'Unused variable "z"'),
  fails(new_model(inits = list(list(m = 1))), "1 lists of initial values for 2 chains"),
  fails(jags.samples(model, c("m", "q"), 10), "monitor for q"),
  fails(suppressWarnings(jags.samples(model, "q", 10)), "No valid monitors"),
  fails(load.module("RoBMA"), "cannot load"),
  inherits(tryCatch(coda.samples(model, "m", 20), warning = identity), "bugs2c_unconverged")
)

# Workers, whether started afresh or forked.
work <- function(model) mean(as.matrix(rjags::coda.samples(model, "m", 4000)))
cluster <- parallel::makePSOCKcluster(1)
means <- parallel::clusterCall(cluster, function(model, work) {model$recompile(); work(model)}, model, work)
if (.Platform$OS.type == "unix") means <- c(means, parallel::mccollect(parallel::mcparallel(work(model))))
parallel::stopCluster(cluster)
closeAllConnections()
stopifnot(abs(unlist(c(means, work(model))) - 1) < 0.04)

# R drops a worker's warning, so it comes as a message after the command.
script <- tempfile(fileext = ".R")
writeLines(con = script, c(
  'if (length(commandArgs(TRUE))) loadNamespace("rjags")',
  'work <- function() rjags::coda.samples(rjags::jags.model(textConnection("model { m ~ dnorm(0, 1) }")), "m", 20)',
  "cluster <- parallel::makePSOCKcluster(1)",
  "draws <- parallel::clusterCall(cluster, work)",
  "parallel::stopCluster(cluster)"
))
Sys.unsetenv(c("BUGS2C_WARNINGS", "R_TESTS"))
for (parent in c("loaded", if (.Platform$OS.type == "unix") "")) {
  said <- system2(file.path(R.home("bin"), "Rscript"), c(shQuote(script), parent), stdout = TRUE, stderr = TRUE)
  stopifnot(sum(grepl("cluster worker.*has not converged", said)) == 1)
}

# Ctrl-C stops the chains, and leaves the model as it was.
if (.Platform$OS.type == "unix") {
  iteration <- model$iter()
  system(paste("(sleep 3; kill -INT", Sys.getpid(), ")"), wait = FALSE)
  options(bugs2c.progress = TRUE)
  endless <- function() tryCatch(jags.samples(model, "m", 1e12, type = "mean"), interrupt = invisible)
  shown <- capture.output(ending <- endless(), type = "message")
  options(bugs2c.progress = NULL)
  stopifnot(inherits(ending, "interrupt"), any(grepl("sampling: [0-9,]+ iterations", shown)))
  stopifnot(model$iter() == iteration, abs(work(model) - 1) < 0.04, model$iter() == iteration + 4000)
}

# What a data block makes is among the data, and is the same after compiling again.
made <- jags.model(textConnection("data { z ~ dnorm(0, 1) }\nmodel { z ~ dnorm(m, 1)\n m ~ dnorm(0, 1) }"), quiet = TRUE)
z <- made$data()$z
made$recompile()
stopifnot(is.finite(z), identical(made$data()$z, z))
