"""Compile and link one library with cffi and setuptools. Usage: cffi_build.py SOURCE LIBRARY OBJECT...

`cffi.ffiplatform` is the step behind `ffi.compile`; called directly, it makes a plain shared library that needs no
Python headers. It takes its compiler and flags from the environment, reads setup.cfg from the working folder and lets
the compiler print, so it runs as a program of its own.
"""

import gc
import os
import sys


def main(source: str, library: str, *objects: str) -> None:
    gc.disable()  # Every cold build waits for this short program, so it neither collects nor tears down.
    from cffi import VerificationError, ffiplatform

    extension = ffiplatform.get_extension(source, "model", extra_objects=list(objects), libraries=["m"])
    try:
        os.replace(ffiplatform.compile("build", extension), library)
    except VerificationError:
        sys.exit(1)  # The compiler has said why.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
