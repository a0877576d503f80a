# What the user sees of a run: its progress, and the warnings of cluster workers.

# Shows the line that the engine keeps in this file, once a request has lasted a second.
progress_line <- function(path) {
  is_wanted <- isTRUE(getOption("bugs2c.progress", interactive()))
  due <- Sys.time() + 1
  shown <- ""
  rewrite <- function(line) {
    cat("\r", formatC(line, width = -nchar(shown)), if (!nzchar(line)) "\r", sep = "", file = stderr())
    utils::flush.console()
    shown <<- line
  }
  list(
    update = function() {
      if (!is_wanted || Sys.time() < due || !file.exists(path)) return()
      line <- readLines(path, warn = FALSE)
      if (length(line) && line != shown) rewrite(line)
    },
    close = function() {
      if (nzchar(shown)) rewrite("")
      unlink(path)
    }
  )
}

is_socket_worker <- function() any(grepl("(work|slave)RSOCK", commandArgs()))

# R drops a worker's warnings. So workers add theirs to a file, which this process reads after each command.
listen_to_workers <- function() {
  the$pid <- Sys.getpid()
  path <- tempfile("bugs2c-warnings-")
  Sys.setenv(BUGS2C_WARNINGS = path)
  addTaskCallback(name = "bugs2c", function(...) {
    if (file.exists(path)) {
      message(paste(readLines(path, warn = FALSE), collapse = "\n"))
      unlink(path)
    }
    TRUE
  })
}

warn_unconverged <- function(verdict) {
  if (!identical(the$pid, Sys.getpid())) {
    line <- paste0("Warning from a cluster worker, about its own chains: ", verdict, "\n")
    path <- Sys.getenv("BUGS2C_WARNINGS")
    if (dir.exists(dirname(path))) cat(line, file = path, append = TRUE) else past_sink(line)
  }
  warning(warningCondition(verdict, class = "bugs2c_unconverged"))
}

# A worker's messages are diverted, but it shares its terminal with a parent that has not loaded this package.
past_sink <- function(line) {
  diverted <- sink.number("message")
  sink(type = "message")
  cat(line, file = stderr())
  if (diverted != 2) sink(getConnection(diverted), type = "message")
}
