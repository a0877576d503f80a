"""`python -m bugs2c` is the command `bugs2c`."""

import sys

from bugs2c.cli import main

if __name__ == "__main__":
    sys.exit(main())
