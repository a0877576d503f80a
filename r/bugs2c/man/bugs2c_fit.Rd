\name{bugs2c_fit}
\alias{bugs2c_fit}
\alias{converged}
\alias{log_likelihood}
\alias{summary.bugs2c_draws}
\alias{print.bugs2c_draws}
\title{What a Fit Shows}
\description{
A fit can also be given to the functions of coda, posterior and bayesplot, and to \code{loo::loo} and \code{loo::waic}. For predictions, comparisons and the report, see \code{\link{criteria}}.
}
\usage{
converged(fit)
log_likelihood(fit)
\method{summary}{bugs2c_draws}(object, ...)
\method{print}{bugs2c_draws}(x, nodes = 40, digits = 4, ...)
}
\arguments{
\item{fit, object, x}{a result of \code{\link{bugs2c}}.}
\item{nodes}{the most nodes to show.}
\item{digits, ...}{for printing the table.}
}
\value{
\code{converged} is the verdict, \code{TRUE} or \code{FALSE}. \code{summary} is a data frame with a row for each node. \code{log_likelihood} is an array by iteration, chain and observation, with the latent cells of each observation integrated out.
}
