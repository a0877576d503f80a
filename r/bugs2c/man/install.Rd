\name{install}
\alias{install}
\alias{use_for_rjags}
\title{Set Up bugs2c, and Run JAGS Analyses on It}
\description{
\code{install} makes a private Python environment, with bugs2c and a C compiler, under \code{tools::R_user_dir("bugs2c")}. It needs no administrator.

\code{use_for_rjags} puts a stand-in for rjags first on the library path of this R process and its cluster workers. Call it before loading any package that uses rjags. The real rjags is left as it is.
}
\usage{
install(source = NULL)
use_for_rjags()
}
\arguments{
\item{source}{what pip should install, such as the folder of the repository. Left out, the git commit that this package came from.}
}
\value{
The folder, invisibly.
}
