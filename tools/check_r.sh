#!/usr/bin/env bash
# Install from this repository's last commit as an R user does, then run R CMD check on both packages.
# It needs R with coda, remotes, loo, posterior and bayesplot, and R's build tools.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir library
export R_LIBS="$scratch/library" R_USER_DATA_DIR="$scratch/user data" LANG=C.UTF-8

Rscript - "file://$root" <<'R'
remotes::install_git(commandArgs(TRUE)[1], subdir = "r/bugs2c", upgrade = "never", quiet = TRUE)
bugs2c::install()
bugs2c::use_for_rjags()
model <- rjags::jags.model(textConnection("model { m ~ dnorm(5, 1) }"))
stopifnot(abs(mean(rjags::jags.samples(model, "m", 4000)$m) - 5) < 0.1)
R

# An empty repository, since R CMD check would otherwise ask CRAN for its index.
mkdir -p src/contrib && touch src/contrib/PACKAGES
echo "options(repos = c(CRAN = 'file://$scratch'))" >profile
export R_PROFILE_USER="$scratch/profile"

for package in bugs2c rjags; do
    R CMD build "$root/r/$package" >/dev/null
    R CMD check --no-manual "$package"_*.tar.gz
    grep -qx "Status: OK" "$package.Rcheck/00check.log"
done
