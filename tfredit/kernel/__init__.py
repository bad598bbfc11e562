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

__all__ = [
    "COMPILED", "Layout", "Lookup", "Selector", "allocate", "checksum", "description", "encode", "frame", "index_lines",
    "join", "scan", "split",
]  # fmt: skip

COMPILED = _kernel.__name__.endswith("_native")
Layout = _kernel.Layout
Lookup = _kernel.Lookup
Selector = _kernel.Selector
allocate = _kernel.allocate
checksum = _kernel.checksum
encode = _kernel.encode
frame = _kernel.frame
index_lines = _kernel.index_lines
join = _kernel.join
scan = _kernel.scan
split = _kernel.split


def description() -> str:
    if not COMPILED:
        return "Python kernel"
    return f"compiled kernel, {'hardware' if _kernel.HARDWARE_CRC else 'table'} CRC32C"
