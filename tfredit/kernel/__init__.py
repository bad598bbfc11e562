"""The byte-level work on chunks of records: compiled where that is possible, else the Python twin.

`twin.py` documents the interface that the two share. TFREDIT_KERNEL=python chooses the twin.
"""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tfredit.kernel import _native as _kernel
else:
    try:
        if os.environ.get("TFREDIT_KERNEL") == "python":
            raise ImportError
        from tfredit.kernel import _native as _kernel
    except ImportError:
        from tfredit.kernel import twin as _kernel

__all__ = ["COMPILED", "Layout", "Selector", "allocate", "checksum", "description", "frame", "index_lines", "scan"]

COMPILED = _kernel.__name__.endswith("_native")
Layout = _kernel.Layout
Selector = _kernel.Selector
allocate = _kernel.allocate
checksum = _kernel.checksum
frame = _kernel.frame
index_lines = _kernel.index_lines
scan = _kernel.scan


def description() -> str:
    if not COMPILED:
        return "Python kernel"
    return f"compiled kernel, {'hardware' if _kernel.HARDWARE_CRC else 'table'} CRC32C"
