# An mcarray has a node's dimensions, and then any of `iteration` and `chain`.

sample_axes <- function(x) which(names(dim(x)) %in% c("iteration", "chain"))

# The name of each cell, first index fastest. A slice's cells have their indices in the whole variable.
cell_names <- function(name, sizes) {
  if (prod(sizes) == 1 && !grepl("[", name, fixed = TRUE)) return(name)
  subscripts <- character(length(sizes))
  if (grepl("[", name, fixed = TRUE)) subscripts <- strsplit(sub(".*\\[(.*)\\]", "\\1,", name), ",")[[1]]
  ends <- lapply(strsplit(subscripts, ":"), function(end) as.integer(end[nzchar(end)]))
  indices <- lapply(ends, function(end) if (length(end)) seq(end[1], end[length(end)]) else 1L)
  is_open <- !lengths(ends)
  if (all(is_open) && length(sizes) == length(ends)) {
    indices <- lapply(sizes, seq_len)
  } else { # A slice has lost its dimensions of length 1.
    is_long <- is_open | lengths(indices) > 1
    own <- c(sizes, rep(1L, length(ends)))[cumsum(is_long)[is_open]]
    indices[is_open] <- lapply(own, seq_len)
  }
  cells <- do.call(paste, c(unname(expand.grid(indices, KEEP.OUT.ATTRS = FALSE)), sep = ","))
  paste0(sub("\\[.*", "", name), "[", cells, "]")
}

# A matrix for each chain, with a row for each iteration.
chain_matrices <- function(x) {
  sizes <- dim(x)
  if (!"iteration" %in% names(sizes)) stop("only a trace has iterations", call. = FALSE)
  own <- sizes[-sample_axes(x)]
  cells <- prod(own)
  count <- cells * sizes[["iteration"]]
  labels <- if (!is.null(attr(x, "varname"))) cell_names(attr(x, "varname"), own)
  lapply(seq_len(length(x) / count), function(chain) {
    draws <- .subset(x, ((chain - 1) * count + 1):(chain * count))
    matrix(draws, ncol = cells, byrow = TRUE, dimnames = list(NULL, labels))
  })
}

as.mcmc.list.mcarray <- function(x, ...) mcmc.list(lapply(chain_matrices(x), mcmc))

summary.mcarray <- function(object, FUN, ...) {
  dropped <- sample_axes(object)
  stat <- if (length(dropped)) apply(unclass(object), seq_along(dim(object))[-dropped], FUN, ...) else unclass(object)
  structure(list(stat = stat, drop.dims = dim(object)[dropped]), class = "summary.mcarray")
}

print.summary.mcarray <- function(x, ...) {
  cat("mcarray:\n")
  print(x$stat, ...)
  axes <- paste0(names(x$drop.dims), "(", x$drop.dims, ")", collapse = ",")
  if (length(x$drop.dims)) cat("\nMarginalizing over:", axes, "\n")
  invisible(x)
}

print.mcarray <- function(x, ...) {
  print(summary(x, mean), ...)
  invisible(x)
}
