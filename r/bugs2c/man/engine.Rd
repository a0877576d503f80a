\name{engine}
\alias{engine_call}
\alias{engine_object}
\alias{engine_status}
\alias{warn_unconverged}
\title{The Process That Runs Models}
\description{
These are exported for the stand-in for rjags alone, and may change.
}
\usage{
engine_call(.name, ..., .object = NULL)
engine_object(.name, ..., .survives = FALSE)
engine_status(.object)
warn_unconverged(verdict)
}
\arguments{
\item{.name}{a function, a class or a method of the engine.}
\item{...}{its arguments, by name.}
\item{.object}{a handle from \code{engine_object}.}
\item{.survives}{whether, after Ctrl-C, to wait for what the engine has.}
\item{verdict}{the text of a warning, which a cluster worker also passes to its parent.}
}
\value{
The result; a handle; and one of \code{"held"}, \code{"lost"} with its engine, or \code{"saved"} by another process.
}
\keyword{internal}
