"""tfredit, the editor for TFRecord datasets."""

# Under `python -m tfredit` this runs while the current folder is still searched, so it loads no other library.
import sys
from importlib import import_module

from tfredit.version import VERSION as __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tfredit.api import *
    from tfredit.errors import DamageError, Error, NotCommitted

_NOT_ON_WINDOWS = "tfredit runs on Linux and macOS. On Windows, run it in WSL, which `wsl --install` sets up."

__all__ = [
    "DELETE",
    "DamageError",
    "Dataset",
    "Deduped",
    "Diff",
    "Error",
    "Exported",
    "Head",
    "Imported",
    "IndexReport",
    "NotCommitted",
    "Overlap",
    "Record",
    "Recovery",
    "Repair",
    "Report",
    "Sample",
    "Schema",
    "Split",
    "Stats",
    "StepReport",
    "Verification",
    "View",
    "Writer",
    "Written",
    "__version__",
    "count",
    "count_per_file",
    "dedupe",
    "diff",
    "edit",
    "export",
    "head",
    "import_",
    "index",
    "messages",
    "ops",
    "overlap",
    "patch",
    "read",
    "recover",
    "repair",
    "reshard",
    "sample",
    "schema",
    "split",
    "stats",
    "verify",
    "view",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in __all__ and sys.platform == "win32":
            raise ImportError(_NOT_ON_WINDOWS)
        if name in ("ops", "tf"):
            return import_module(f"tfredit.{name}")
        if name not in __all__:
            raise AttributeError(f"module 'tfredit' has no attribute {name!r}")
        module = "errors" if name in ("DamageError", "Error", "NotCommitted") else "api"
        public = getattr(import_module(f"tfredit.{module}"), name)
        if name.islower():
            public = import_module("tfredit.keywords").names_keywords(public)
            public.__module__ = __name__  # where pickle will look for it
        return globals().setdefault(name, public)


def __dir__() -> list[str]:
    return __all__
