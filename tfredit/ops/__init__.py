"""The operations that `tfredit.edit` applies. Their constructors are public; their methods are not."""

from tfredit.ops.assignments import Expr
from tfredit.ops.boxes.edits import BoxesClip, BoxesDelete, BoxesFilter
from tfredit.ops.boxes.values import BoxesRelabel, BoxesSet
from tfredit.ops.drop import Drop, Keep
from tfredit.ops.filter import Delete, Filter
from tfredit.ops.map import Map
from tfredit.ops.patch import Patch
from tfredit.ops.recipes.reading import read_recipe
from tfredit.ops.relabel import Relabel
from tfredit.ops.rename import Rename
from tfredit.ops.resize.operation import Resize
from tfredit.ops.retype import Retype
from tfredit.ops.set import Set
from tfredit.ops.update.operation import Update

__all__ = [
    "BoxesClip",
    "BoxesDelete",
    "BoxesFilter",
    "BoxesRelabel",
    "BoxesSet",
    "Delete",
    "Drop",
    "Expr",
    "Filter",
    "Keep",
    "Map",
    "Patch",
    "Relabel",
    "Rename",
    "Resize",
    "Retype",
    "Set",
    "Update",
    "read_recipe",
]
