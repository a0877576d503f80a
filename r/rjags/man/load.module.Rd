\name{load.module}
\alias{load.module}
\alias{unload.module}
\alias{list.modules}
\alias{list.factories}
\alias{set.factory}
\alias{parallel.seeds}
\alias{jags.version}
\title{Modules, Factories and Seeds}
\description{
bugs2c always has its whole language and chooses its own samplers, so modules and factories are only lists of names.
}
\usage{
load.module(name, path, quiet = FALSE)
unload.module(name, quiet = FALSE)
list.modules()
list.factories(type)
set.factory(name, type, state)
parallel.seeds(factory, nchain)
jags.version()
}
\arguments{
\item{name}{one of the modules that come with JAGS, or one of their factories.}
\item{path}{ignored.}
\item{quiet}{whether to say nothing.}
\item{type}{\code{"sampler"}, \code{"monitor"} or \code{"rng"}.}
\item{state}{whether the factory is listed as active.}
\item{factory}{a factory of the type \code{"rng"}.}
\item{nchain}{the number of chains.}
}
\value{
\code{parallel.seeds} gives initial values that seed each chain differently. \code{jags.version} is the version of JAGS whose language is read.
}
