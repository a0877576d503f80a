\name{jags.model}
\alias{rjags}
\alias{rjags-package}
\alias{jags.model}
\alias{adapt}
\alias{update.jags}
\alias{coef.jags}
\alias{variable.names.jags}
\alias{list.samplers}
\title{Compile and Update a Model on bugs2c}
\description{
This package stands in for rjags. Its models run on bugs2c, whose chains tune themselves before their first iteration.
}
\usage{
jags.model(file, data = NULL, inits, n.chains = 1, n.adapt = 1000, quiet = FALSE)
adapt(object, n.iter, end.adaptation = FALSE, ..., progress.bar = getOption("jags.pb"))
\method{update}{jags}(object, n.iter = 1, by, progress.bar = getOption("jags.pb"), ...)
\method{coef}{jags}(object, chain = 1, ...)
\method{variable.names}{jags}(object, ...)
list.samplers(object)
}
\arguments{
\item{file}{the name of the file of the model, or a connection.}
\item{data}{a list or an environment.}
\item{inits}{a list, a list for each chain, or a function that makes one and may take \code{chain}. It may hold \code{.RNG.name}, and \code{.RNG.seed} or \code{.RNG.state}.}
\item{n.chains}{the number of chains, which run on threads.}
\item{n.adapt, n.iter}{iterations to count. They are made only until the chains have settled, unless \code{BUGS2C_EVERY_ITERATION} was set in the environment when the model was compiled.}
\item{quiet}{whether to print nothing.}
\item{object}{a model.}
\item{end.adaptation}{whether later calls to \code{adapt} should do nothing.}
\item{chain}{the chain whose unknowns are wanted.}
\item{progress.bar}{\code{"none"}, or anything else to show the progress of a long call in an interactive session.}
\item{by, ...}{ignored.}
}
\value{
A model is a list of the functions \code{data}, \code{model}, \code{state}, \code{nchain}, \code{iter}, \code{recompile}, \code{sync} and \code{ptr}. One that has been saved and read back needs \code{$recompile()}. \code{adapt} is always \code{TRUE}.
}
