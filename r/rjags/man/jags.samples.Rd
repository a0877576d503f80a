\name{jags.samples}
\alias{jags.samples}
\alias{coda.samples}
\alias{dic.samples}
\alias{diffdic}
\alias{as.mcmc.list.mcarray}
\alias{summary.mcarray}
\title{Draw from the Posterior}
\description{
Traces that have not converged give a warning of class \code{bugs2c_unconverged}.
}
\usage{
jags.samples(model, variable.names, n.iter, thin = 1, type = "trace",
             force.list = FALSE, ...)
coda.samples(model, variable.names = NULL, n.iter, thin = 1, na.rm = TRUE, ...)
dic.samples(model, n.iter, thin = 1, type = "pD", ...)
diffdic(dic1, dic2)
\method{as.mcmc.list}{mcarray}(x, ...)
\method{summary}{mcarray}(object, FUN, ...)
}
\arguments{
\item{model}{a result of \code{\link{jags.model}}.}
\item{variable.names}{variables, elements, slices or \code{"deviance"}.}
\item{n.iter, thin}{there is a draw for every \code{thin} of \code{n.iter} iterations. Fewer are made between draws if that leaves them independent.}
\item{type}{\code{"trace"}, \code{"mean"} or \code{"variance"}, for all names or for each; for \code{dic.samples}, \code{"pD"} or \code{"popt"}.}
\item{force.list}{whether to group the arrays by type even if there is one type.}
\item{na.rm}{whether to drop the cells that the model does not define.}
\item{dic1, dic2}{results of \code{dic.samples} for the same observations.}
\item{x, object}{one of the arrays from \code{jags.samples}.}
\item{FUN}{the statistic to take of each cell.}
\item{...}{passed to \code{FUN}, and otherwise ignored.}
}
\value{
\code{jags.samples} gives arrays of class \code{mcarray}, by cell, iteration and chain; \code{coda.samples} an \code{mcmc.list}; and \code{dic.samples} the mean deviance and penalty of each observation.
}
\examples{
data(LINE)
LINE$recompile()
summary(coda.samples(LINE, c("alpha", "beta"), 10000, thin = 5))
dic.samples(LINE, 1000)
}
