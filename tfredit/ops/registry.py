"""The operations that a recipe can name."""

from tfredit.ops.boxes.edits import BoxesClip, BoxesDelete, BoxesFilter
from tfredit.ops.boxes.values import BoxesRelabel, BoxesSet
from tfredit.ops.drop import Drop, Keep
from tfredit.ops.filter import Delete, Filter
from tfredit.ops.operation import Operation
from tfredit.ops.patch import Patch
from tfredit.ops.relabel import Relabel
from tfredit.ops.rename import Rename
from tfredit.ops.resize.operation import Resize
from tfredit.ops.retype import Retype
from tfredit.ops.set import Set
from tfredit.ops.update.operation import Update

_OPERATIONS: list[type[Operation]] = [
    Set,
    Rename,
    Drop,
    Keep,
    Retype,
    Relabel,
    Filter,
    Delete,
    Patch,
    Update,
    BoxesDelete,
    BoxesFilter,
    BoxesSet,
    BoxesRelabel,
    BoxesClip,
    Resize,
]
OPERATIONS = {operation.verb: operation for operation in _OPERATIONS}
