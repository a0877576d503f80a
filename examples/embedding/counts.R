# Sample from R with no package. Usage: Rscript counts.R LIBRARY, the library built from counts_for_r.c.
dyn.load(commandArgs(trailingOnly = TRUE)[1])

sample_counts <- function(count, draws = 4000, seed = 1) {
  result <- .C("sample_counts", as.double(count), length(count), as.integer(seed), as.integer(draws),
               rate = double(draws), message = strrep(" ", 2047), NAOK = TRUE)
  if (nzchar(result$message)) stop(result$message, call. = FALSE)
  result$rate
}

rate <- sample_counts(c(3, 5, NA, 4, 6, 2))
cat(sprintf("rate %.3f\n", mean(rate)))
