\name{bugs2c}
\alias{bugs2c}
\title{Fit a BUGS Model}
\description{
Compiles a model to C and samples its posterior. Factors, names and dimnames in the data label the nodes.
}
\usage{
bugs2c(model = NULL, data = NULL, inits = NULL, monitor = NULL, chains = 4,
       burnin = NULL, draws = NULL, ess = 400, thin = 1,
       seed = sample.int(.Machine$integer.max, 1), threads = NULL,
       time_limit = NULL, updates = NULL, dialect = NULL, code = NULL,
       labels = NULL)
}
\arguments{
\item{model}{the file of the model, its text, or the result of \code{nimbleCode()}.}
\item{data}{a list, a data frame, an environment, the names of files, or an unnamed list of these to merge.}
\item{inits}{one such value for all chains, an unnamed list with one for each, or a function that makes one and may take \code{chain}. None are needed.}
\item{monitor}{variables, elements, slices or \code{"deviance"}. Left out, the unknowns that there is room for.}
\item{chains}{the number of chains.}
\item{burnin}{iterations to tune and discard. Left out, each chain chooses.}
\item{draws}{the draws to keep of each chain. Left out, the run goes on until R-hat is below 1.01 and the effective size is \code{ess}.}
\item{ess}{the effective size that every monitored node should reach.}
\item{thin}{one iteration in so many is kept.}
\item{seed}{fixes the draws, at any number of threads.}
\item{threads}{left out, one for each core.}
\item{time_limit}{seconds after which the run ends with what it has.}
\item{updates}{\code{"gibbs"}, or choices such as \code{"tau=slice"}.}
\item{dialect}{such as \code{"jags"} or \code{"winbugs"}. Left out, it is inferred.}
\item{code}{in place of \code{model}, its text or the result of \code{nimbleCode()}.}
\item{labels}{for the indices of arrays, such as \code{list(a = c("Oslo", "Bergen"))}. A matrix takes a list, as for \code{dimnames}.}
}
\value{
A \code{\link[coda]{mcmc.list}} of class \code{\link{bugs2c_fit}}, with a warning of class \code{bugs2c_unconverged} if it has not converged. A mistake is an error of class \code{bugs2c_error}.
}
\examples{
code <- "model {
  for (i in 1:N) { weight[i] ~ dnorm(a[group[i]], tau) }
  for (j in 1:3) { a[j] ~ dnorm(0, 1e-4) }
  tau ~ dgamma(0.001, 0.001)
}"
bugs2c(code = code, data = list(PlantGrowth, list(N = 30)))
}
