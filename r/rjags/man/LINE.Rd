\name{LINE}
\alias{LINE}
\docType{data}
\title{A Saved Model of a Line}
\description{
A linear regression on five points, with two chains. Call \code{LINE$recompile()} before using it.
}
\usage{
data(LINE)
}
\keyword{datasets}
