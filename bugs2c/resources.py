"""The version, and where the templates, C runtime and R packages are: in the package, or beside it in a checkout."""

from pathlib import Path

VERSION = "0.1.0"
PACKAGE = Path(__file__).resolve().parent
_ROOT = PACKAGE if (PACKAGE / "runtime_c").is_dir() else PACKAGE.parent
RUNTIME = _ROOT / "runtime_c"
TEMPLATES = _ROOT / "templates"
R_PACKAGES = _ROOT / "r"
