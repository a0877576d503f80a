# The engine is one Python process for each R process, which compiles models and runs their chains.
# Requests and replies are files in R's private temporary folder; a pipe announces them, and ends the engine with R.

the <- new.env(parent = emptyenv())
the$process <- new.env(parent = emptyenv()) # A saved handle comes back with a copy of this, and a forked one does not.

home_folder <- function() tools::R_user_dir("bugs2c")

private_python <- function() {
  places <- file.path(home_folder(), "python", c("bin/python", "Scripts/python.exe", "python.exe"))
  places[file.exists(places)][1]
}

find_python <- function() {
  recorded <- system.file("python.txt", package = "bugs2c") # by `bugs2c install-r`
  if (nzchar(recorded)) recorded <- readLines(recorded, encoding = "UTF-8")
  choices <- c(Sys.getenv("BUGS2C_PYTHON"), recorded, private_python())
  python <- choices[!is.na(choices) & nzchar(choices)][1]
  if (is.na(python)) stop(engine_error("bugs2c is not set up yet: run bugs2c::install()"))
  python
}

# R puts the system's folders first on LD_LIBRARY_PATH, which would give any other Python the system's libpython.
without_r_libraries <- function(code) {
  path <- Sys.getenv("LD_LIBRARY_PATH")
  script <- file.path(paste0(R.home("etc"), Sys.getenv("R_ARCH")), "ldpaths")
  if (nzchar(path) && file.exists(script)) {
    added <- system(paste("unset LD_LIBRARY_PATH; .", shQuote(script), '; echo "$LD_LIBRARY_PATH"'), intern = TRUE)
    on.exit(Sys.setenv(LD_LIBRARY_PATH = path))
    Sys.setenv(LD_LIBRARY_PATH = path_list(setdiff(split_paths(path), split_paths(added))))
  }
  code
}

path_list <- function(...) paste(Filter(nzchar, c(...)), collapse = .Platform$path.sep)

split_paths <- function(text) unlist(strsplit(text, .Platform$path.sep, fixed = TRUE))

start_engine <- function() {
  folder <- tempfile("bugs2c-")
  dir.create(folder, mode = "0700")
  run <- paste(
    shQuote(find_python()), "-P -m bugs2c.r_engine", shQuote(folder), Sys.getpid(),
    ">", shQuote(file.path(folder, "log")), "2>&1"
  )
  mark <- paste("echo >", shQuote(file.path(folder, "ended")))
  # In the background, so that closing the pipe never waits for cluster workers that have inherited it.
  layout <- if (.Platform$OS.type == "windows") '"%s & %s"' else "exec 3<&0; trap '' INT; (%s; %s) <&3 >/dev/null 2>&1 &"
  pipe <- without_r_libraries(pipe(sprintf(layout, run, mark), "w"))
  list2env(list(folder = folder, pid = Sys.getpid(), requests = 0L, pipe = pipe), parent = emptyenv())
}

has_ended <- function(engine) file.exists(file.path(engine$folder, "ended"))

is_open <- function(engine) {
  number <- as.integer(engine$pipe)
  number %in% getAllConnections() && identical(attr(getConnection(number), "conn_id"), attr(engine$pipe, "conn_id"))
}

is_serving <- function(engine) !is.null(engine) && engine$pid == Sys.getpid() && is_open(engine) && !has_ended(engine)

current_engine <- function() {
  if (!is_serving(the$engine)) {
    the$former <- c(the$former, the$engine) # R would warn as it collected their pipes.
    the$engine <- start_engine()
  }
  the$engine
}

.onLoad <- function(libname, pkgname) if (!is_socket_worker()) listen_to_workers()

.onUnload <- function(libpath) {
  removeTaskCallback("bugs2c")
  if (is_serving(the$engine)) close(the$engine$pipe)
}

engine_error <- function(message, ...) errorCondition(message, ..., class = "bugs2c_error")

# Only vectors and lists travel. Anything else is named, in case the model wants it.
portable <- function(x) {
  if (is.null(x)) return(NULL)
  if (!typeof(x) %in% c("logical", "integer", "double", "character", "list") || isS4(x)) {
    return(structure(list(), other = paste("an object of class", class(x)[1])))
  }
  kept <- attributes(x)[intersect(c("dim", "dimnames", "names", "levels", "class"), names(attributes(x)))]
  x <- if (is.list(x)) lapply(unclass(x), portable) else if (is.character(x) && !all(validUTF8(x))) enc2utf8(x) else x
  attributes(x) <- lapply(kept, portable)
  x
}

tell <- function(engine, line) {
  writeLines(line, engine$pipe)
  # Windows has no buffer here, and its flush would wait for ever on an engine that failed to start.
  if (.Platform$OS.type != "windows") flush(engine$pipe)
}

await <- function(engine, path) {
  pause <- 0.0005
  bar <- progress_line(paste0(path, ".progress"))
  on.exit(bar$close())
  reply <- paste0(path, ".reply")
  while (!file.exists(reply)) {
    if (has_ended(engine)) {
      log <- utils::tail(readLines(file.path(engine$folder, "log"), warn = FALSE), 20)
      stop(engine_error(paste(c("the process that runs bugs2c has ended", log), collapse = "\n"), code = "ended"))
    }
    bar$update()
    Sys.sleep(pause)
    pause <- min(1.05 * pause, 0.02)
  }
  connection <- file(reply, "rb")
  on.exit(add = TRUE, {
    close(connection)
    unlink(reply)
  })
  unserialize(connection)
}

# After Ctrl-C, a request that `survives` gives what it has; any other is cancelled, and R is interrupted as usual.
exchange <- function(engine, request, survives) {
  number <- engine$requests <- engine$requests + 1L
  path <- file.path(engine$folder, number)
  connection <- file(paste0(path, ".request"), "wb")
  tryCatch(serialize(portable(request), connection, xdr = FALSE, version = 2), finally = close(connection))
  reply <- NULL
  cancel <- function() if (!has_ended(engine)) tell(engine, paste("cancel", number))
  on.exit(if (is.null(reply)) cancel())
  tell(engine, as.character(number))
  reply <- if (!survives) await(engine, path) else tryCatch(await(engine, path), interrupt = function(condition) {
    cancel()
    await(engine, path)
  })
}

request <- function(name, arguments, key = NULL, survives = FALSE) {
  force(arguments) # They may make requests of their own.
  engine <- current_engine()
  released <- engine$released
  engine$released <- NULL
  fields <- list(
    name = name, key = key, arguments = arguments, folder = getwd(), released = as.list(released),
    include_path = path_list(Sys.getenv("BUGS2C_INCLUDE_PATH"), .libPaths())
  )
  reply <- exchange(engine, fields, survives)
  for (note in reply$notes) message("note: ", note)
  if (!is.null(reply$error)) stop(do.call(engine_error, reply$error))
  reply$value
}

engine_call <- function(.name, ..., .object = NULL) request(.name, list(...), .object$key)

engine_object <- function(.name, ..., .survives = FALSE) {
  key <- request(.name, list(...), survives = .survives)
  handle <- list2env(list(key = key, folder = the$engine$folder, process = the$process), parent = emptyenv())
  reg.finalizer(handle, release)
  handle
}

release <- function(handle) {
  if (identical(handle$folder, the$engine$folder)) the$engine$released <- c(the$engine$released, handle$key)
}

engine_status <- function(.object) {
  if (!identical(.object$process, the$process)) return("saved")
  if (is_serving(the$engine) && .object$folder == the$engine$folder) "held" else "lost"
}
