# Setting up the Python package in a private folder, and switching to the stand-in for rjags.

install <- function(source = NULL) {
  if (is.null(source)) source <- own_source()
  folder <- file.path(home_folder(), "python")
  dir.create(home_folder(), showWarnings = FALSE, recursive = TRUE)
  if (is_serving(the$engine)) close(the$engine$pipe)
  unlink(folder, recursive = TRUE)
  if (!has_made_venv(folder)) make_conda_environment(folder)

  # For bugs2c to find this very R, and for pip to find our git before the stub that macOS has.
  path <- Sys.getenv("PATH")
  libraries <- Sys.getenv("R_LIBS")
  on.exit(Sys.setenv(PATH = path, R_LIBS = libraries))
  Sys.setenv(PATH = path_list(R.home("bin"), file.path(folder, c("bin", "Library/bin")), path))
  Sys.setenv(R_LIBS = path_list(.libPaths()))
  message("installing bugs2c and a C compiler, which takes a minute or two")
  run_or_stop(private_python(), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", source, "ziglang")
  run_or_stop(private_python(), "-P", "-m", "bugs2c", "install-r", file.path(home_folder(), "library"))
  message("bugs2c is set up in ", home_folder(), "; call bugs2c::use_for_rjags() to run rjags's analyses on it")
  invisible(home_folder())
}

# The commit that remotes or pak took this package from, as pip names it.
own_source <- function() {
  about <- utils::packageDescription("bugs2c")
  url <- about$RemoteUrl
  if (identical(about$RemoteType, "github")) url <- paste0("https://github.com/", about$RemoteUsername, "/", about$RemoteRepo)
  if (is.null(url)) stop("this package was not installed from git: give the repository's folder as `source`", call. = FALSE)
  url <- sub("^([^/:]+@[^/:]+):", "ssh://\\1/", url)
  paste0("git+", url, if (!is.null(about$RemoteSha)) paste0("@", about$RemoteSha))
}

succeeds <- function(program, ...) {
  nzchar(Sys.which(program)) && without_r_libraries(system2(program, shQuote(c(...)), FALSE, FALSE)) == 0
}

run_or_stop <- function(program, ...) {
  output <- suppressWarnings(without_r_libraries(system2(program, shQuote(c(...)), stdout = TRUE, stderr = TRUE)))
  if (!is.null(attr(output, "status"))) {
    message(paste(utils::tail(output, 20), collapse = "\n")) # R would cut so long an error short.
    stop(basename(program), " failed, as shown above", call. = FALSE)
  }
}

has_made_venv <- function(folder) {
  python <- if (.Platform$OS.type == "windows") "python" else "python3"
  succeeds("git", "--version") && succeeds(python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))") &&
    succeeds(python, "-m", "venv", folder)
}

# micromamba is one file, and installs Python and git with no administrator's rights.
make_conda_environment <- function(folder) {
  unlink(folder, recursive = TRUE)
  micromamba <- Sys.which("micromamba")
  if (!nzchar(micromamba)) micromamba <- download_micromamba()
  message("installing a private Python in ", folder)
  run_or_stop(
    micromamba, "create", "--yes", "--quiet", "--root-prefix", file.path(home_folder(), "micromamba"),
    "--prefix", folder, "--override-channels", "--channel", "conda-forge", "python=3.13", "pip", "git"
  )
}

download_micromamba <- function() {
  is_arm <- R.version$arch %in% c("aarch64", "arm64")
  platform <- switch(Sys.info()[["sysname"]],
    Windows = "win-64",
    Darwin = if (is_arm) "osx-arm64" else "osx-64",
    if (is_arm) "linux-aarch64" else "linux-64"
  )
  program <- file.path(tempdir(), if (platform == "win-64") "micromamba.exe" else "micromamba")
  releases <- "https://github.com/mamba-org/micromamba-releases/releases/latest/download"
  utils::download.file(paste0(releases, "/micromamba-", platform), program, mode = "wb")
  Sys.chmod(program, "0755")
  program
}

is_stand_in <- function(folder) {
  description <- file.path(folder, "DESCRIPTION")
  file.exists(description) && !is.na(read.dcf(description, "Config/bugs2c/stand-in")[1])
}

use_for_rjags <- function() {
  if (isNamespaceLoaded("rjags") && !is_stand_in(getNamespaceInfo("rjags", "path"))) {
    stop("the real rjags is already loaded: restart R, and call this before any package that uses it")
  }
  places <- c(dirname(system.file(package = "bugs2c")), file.path(home_folder(), "library"))
  library <- Find(function(place) is_stand_in(file.path(place, "rjags")), places)
  if (is.null(library)) stop("the stand-in for rjags is not installed: run bugs2c::install()")
  .libPaths(c(library, .libPaths()))
  Sys.setenv(R_LIBS = path_list(unique(c(library, split_paths(Sys.getenv("R_LIBS")))))) # for workers
  current_engine() # It gets ready while the script loads its packages and data.
  invisible(library)
}
