\name{analysis}
\alias{predict.bugs2c_fit}
\alias{replay}
\alias{replicates}
\alias{dic}
\alias{criteria}
\alias{compare_models}
\alias{marginal_likelihood}
\alias{bayes_factors}
\alias{sensitivity}
\alias{power_scaled}
\alias{ranking}
\alias{report}
\alias{save_plot}
\title{Predict, Compare, Check and Report}
\description{
Each is the analysis of that name in the manual's pages on analysis and on prediction, which give the methods and their limits.
}
\usage{
\method{predict}{bugs2c_fit}(object, newdata = NULL, monitor = NULL, fresh = NULL, seed = NULL, ...)
replay(fit, monitor)
replicates(fit, variables = NULL)
dic(fit)
criteria(fit, group = NULL, integrate = TRUE, refit = NULL, folds = NULL)
compare_models(...)
marginal_likelihood(fit, seed = NULL)
bayes_factors(...)
sensitivity(fit, nodes = NULL)
power_scaled(fit, power, nodes = NULL, scaled = NULL)
ranking(fit, nodes = NULL, best = "lowest")
report(fit, file = "report.html", nodes = NULL, title = NULL, criteria = NULL)
save_plot(fit, file, kind, nodes = NULL, labels = NULL, ...)
}
\arguments{
\item{fit, object}{a result of \code{\link{bugs2c}}.}
\item{newdata}{as the data of a fit, but only what changes: new rows, new groups, or other values of any input.}
\item{monitor}{the nodes to record. Left out of a prediction, the outcomes.}
\item{fresh}{unknowns to draw from their priors, though the new data leave them as they were.}
\item{seed}{left out, the fit's.}
\item{variables}{observed variables to draw afresh. Left out, all.}
\item{group}{leave out whole groups: the name of some data or of a loop's index, or a vector or factor with a label for each row.}
\item{integrate}{whether WAIC and LOO integrate out each observation's latent cells.}
\item{refit}{whether to fit again without each observation whose Pareto k is too high. Left out, if that is quick.}
\item{folds}{cross-validate by so many refits.}
\item{nodes}{variables, elements or slices. Left out, all; or in a report, the top-level unknowns and those that mix worst.}
\item{power}{to raise the priors to.}
\item{scaled}{one variable whose prior alone is scaled, or \code{"likelihood"}.}
\item{best}{\code{"lowest"} or \code{"highest"}.}
\item{file}{the page to write; or for a plot, a \code{.png}, \code{.svg} or \code{.pdf} file.}
\item{title}{of the report.}
\item{criteria}{whether the report has the model checks. Left out, where they come cheaply.}
\item{kind}{such as \code{"caterpillar"}, \code{"ranks"} or \code{"predictive"}.}
\item{labels}{one for each node of the plot, or some that are named by node.}
\item{...}{to compare: fits of the same data, or their criteria or marginal likelihoods, or one list of them. For a plot: \code{title}, \code{log}, \code{reference} and the options of its kind.}
}
\value{
\code{predict}, \code{replay} and \code{replicates} give a \code{\link[coda]{mcmc.list}} whose draws pair with the fit's.

\code{criteria} gives the data frames \code{dic}, \code{predictive} and \code{pointwise}. \code{marginal_likelihood} gives its \code{log} and the Monte Carlo \code{error} of that. \code{report} and \code{save_plot} give the file's name, invisibly.

The others give a data frame that prints its \code{notes}. That of \code{dic} has the attribute \code{pointwise}, with each observation's leverage, and that of \code{sensitivity} has \code{by_prior}.
}
\examples{
fit <- bugs2c("model {
  for (i in 1:N) { weight[i] ~ dnorm(a[group[i]], 2.5) }
  for (j in 1:J) { a[j] ~ dnorm(m, 4) }
  m ~ dnorm(5, 1)
}", PlantGrowth)
predict(fit, data.frame(group = c("ctrl", "new")))
criteria(fit, "group")
ranking(fit, "a", best = "highest")
}
