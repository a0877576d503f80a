#!/usr/bin/env python3
"""Run a command with every model that it compiles under gcc's address and undefined-behaviour sanitizers.

Usage: sanitized.py [--threads] COMMAND [ARGUMENT]...
With --threads it is the thread sanitizer instead. The first report aborts its process, so the command fails.
"""

import os
import subprocess
import sys

CHECKS = "-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all"
THREAD_CHECKS = "-fsanitize=thread"


def library(name):
    return subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()


if __name__ == "__main__":
    has_threads = sys.argv[1:2] == ["--threads"]
    command = sys.argv[1 + has_threads :]
    if not command:
        sys.exit(__doc__)
    settings = {
        "CC": f"gcc {THREAD_CHECKS if has_threads else CHECKS}",  # The linker needs them too.
        "BUGS2C_CFLAGS": "-O1 -g1",
        # Python has no sanitizer of its own, and without the C++ library ASan cannot pass on NumPy's exceptions.
        "LD_PRELOAD": f"{library('libtsan.so' if has_threads else 'libasan.so')} {library('libstdc++.so')}",
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1:abort_on_error=1",
        "UBSAN_OPTIONS": "print_stacktrace=1:abort_on_error=1",
        "TSAN_OPTIONS": "halt_on_error=1:abort_on_error=1:ignore_noninstrumented_modules=1",
    }
    os.execvpe(command[0], command, os.environ | settings)
