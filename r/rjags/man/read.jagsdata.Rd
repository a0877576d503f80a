\name{read.jagsdata}
\alias{read.jagsdata}
\alias{read.bugsdata}
\alias{read.data}
\title{Read a Data File}
\description{
A file for JAGS is R code, which is run. One for BUGS is read by bugs2c.
}
\usage{
read.jagsdata(file)
read.bugsdata(file)
read.data(file, format = c("jags", "bugs"))
}
\arguments{
\item{file}{its name.}
\item{format}{which of the two it is.}
}
\value{
A list of arrays.
}
