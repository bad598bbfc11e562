"""tfredit, the editor for TFRecord datasets."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tfredit.errors import DamageError, Error, NotCommitted
from tfredit.version import VERSION as __version__

if TYPE_CHECKING:
    from tfredit.api import *

__all__ = [
    "DELETE",
    "DamageError",
    "Diff",
    "Error",
    "Exported",
    "Imported",
    "IndexReport",
    "NotCommitted",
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
    "diff",
    "edit",
    "export",
    "import_",
    "index",
    "ops",
    "patch",
    "read",
    "recover",
    "repair",
    "reshard",
    "schema",
    "split",
    "stats",
    "verify",
    "view",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("ops", "tf"):
            return import_module(f"tfredit.{name}")
        if name not in __all__:
            raise AttributeError(f"module 'tfredit' has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module("tfredit.api"), name))


def __dir__() -> list[str]:
    return __all__
