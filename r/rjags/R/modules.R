# bugs2c always has its whole language and chooses its own samplers, so modules and factories are only lists of names.

FACTORIES <- list(
  basemod = list(
    sampler = c("base::Finite", "base::Slice"), monitor = c("base::Variance", "base::Mean", "base::Trace"),
    rng = "base::BaseRNG"
  ),
  bugs = list(sampler = paste0(
    "bugs::", c("BinomSlice", "RW1", "Censored", "Sum", "DSum", "Conjugate", "Dirichlet", "MNormal")
  )),
  dic = list(monitor = c("dic::WAIC", "dic::PDTrace", "dic::PD", "dic::Deviance")),
  glm = list(sampler = paste0(
    "glm::", c("Generic", "Holmes-Held", "ScaledGamma", "ScaledWishart", "REScaledGamma", "REScaledWishart", "REGamma")
  )),
  lecuyer = list(rng = "lecuyer::RngStream"),
  mix = list(sampler = c("mix::TemperedMix", "mix::DirichletCat", "mix::LDA")),
  msm = list()
)

the <- new.env(parent = emptyenv())
the$modules <- c("basemod", "bugs")

.onLoad <- function(libname, pkgname) {
  if (is.null(getOption("jags.pb"))) options(jags.pb = "text")
  if (is.null(getOption("jags.moddir"))) options(jags.moddir = file.path(libname, pkgname))
  # Most clients load this package without attaching it, and their users should know too.
  announce <- packageStartupMessage
  announce("This rjags is a stand-in: models run on bugs2c ", packageVersion("bugs2c"), ", not on JAGS")
}

jags.version <- function() package_version("4.3.1")

load.module <- function(name, path, quiet = FALSE) {
  if (!is.character(name) || length(name) != 1) stop("name must be one string")
  if (!name %in% names(FACTORIES)) stop("bugs2c cannot load the module ", name, ", which is compiled for JAGS")
  if (!quiet && !name %in% the$modules) message("module ", name, " loaded")
  the$modules <- union(the$modules, name)
  invisible(NULL)
}

unload.module <- function(name, quiet = FALSE) {
  if (!name %in% the$modules) {
    warning("the module ", name, " is not loaded")
  } else if (!quiet) {
    cat("Module", name, "unloaded\n")
  }
  the$modules <- setdiff(the$modules, name)
  invisible(NULL)
}

list.modules <- function() the$modules

list.factories <- function(type) {
  type <- match.arg(type, c("sampler", "monitor", "rng"))
  factory <- as.character(unlist(lapply(FACTORIES[rev(the$modules)], `[[`, type)))
  data.frame(factory = factory, status = !factory %in% the$inactive)
}

set.factory <- function(name, type, state) {
  if (!name %in% list.factories(type)$factory) stop("there is no ", type, " factory ", name)
  the$inactive <- if (state) setdiff(the$inactive, name) else union(the$inactive, name)
  invisible(NULL)
}

parallel.seeds <- function(factory, nchain) {
  if (!factory %in% list.factories("rng")$factory) stop("there is no rng factory ", factory)
  check_count(nchain, "nchain", 1)
  generator <- if (factory == "base::BaseRNG") "base::Wichmann-Hill" else factory
  engine_call("parallel_seeds", generator = generator, chains = floor(nchain))
}

read.jagsdata <- function(file) {
  values <- new.env(parent = baseenv())
  source(file, local = values)
  as.list(values, all.names = TRUE, sorted = TRUE)
}

read.bugsdata <- function(file) engine_call("read_data", file = path.expand(file))

read.data <- function(file, format = c("jags", "bugs")) {
  if (match.arg(format) == "jags") read.jagsdata(file) else read.bugsdata(file)
}
