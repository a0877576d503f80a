#!/usr/bin/env python3
"""Run a command with every model that it compiles under gcc's address and undefined-behaviour sanitizers.

Usage: sanitized.py COMMAND [ARGUMENT]...
The first report aborts the process that made it, so the command fails.
"""

import os
import subprocess
import sys

CHECKS = "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"


def library(name):
    return subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    settings = {
        "CC": f"gcc {CHECKS}",  # The linker needs them too.
        "BUGS2C_CFLAGS": "-O1 -g1",
        # Python has no sanitizer of its own, and without the C++ library ASan cannot pass on NumPy's exceptions.
        "LD_PRELOAD": f"{library('libasan.so')} {library('libstdc++.so')}",
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:abort_on_error=1",
        "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1",
    }
    os.execvpe(sys.argv[1], sys.argv[1:], os.environ | settings)
