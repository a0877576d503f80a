"""Where the templates and the C runtime are: inside the package once installed, beside it in a checkout."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
_ROOT = PACKAGE if (PACKAGE / "runtime_c").is_dir() else PACKAGE.parent
RUNTIME = _ROOT / "runtime_c"
TEMPLATES = _ROOT / "templates"
