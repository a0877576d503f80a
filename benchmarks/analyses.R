# The R side of analyses.py. Its argument is a folder with the model, and the data as write_for_r() leaves them.
library(bugs2c)
setwd(commandArgs(TRUE)[1])

read_vectors <- function(folder) {
  files <- Sys.glob(file.path(folder, "*.f64"))
  setNames(lapply(files, function(f) readBin(f, "double", file.size(f) / 8)), sub(".f64$", "", basename(files)))
}
data <- read_vectors("data")
new <- read_vectors("new")

# The engine is no child of R's, so its time is read from the system, in hundredths of a second.
engine <- engine_call("process")
engine_file <- function(name) readLines(file.path("/proc", engine, name))
cpu <- function() sum(proc.time()[1:2], as.numeric(strsplit(engine_file("stat"), " ")[[1]][14:17]) / 100)
tell <- function(name, figure) cat(sprintf('{"%s": %f}\n', name, figure))
timed <- function(name, job) {
  began <- cpu()
  force(job)
  tell(name, cpu() - began)
}

timed("fit", fit <- bugs2c("model.bug", data, monitor = c("a", "b"), seed = 1))
timed("criteria", criteria(fit, refit = FALSE))
tell("megabytes", as.numeric(gsub("\\D", "", grep("VmHWM", engine_file("status"), value = TRUE))) / 1024)
timed("by_group", criteria(fit, "g", refit = FALSE))
timed("dic", dic(fit))
timed("evidence", marginal_likelihood(fit))
timed("sensitivity", sensitivity(fit))
timed("predict", predict(fit, new))
timed("report", report(fit))
