"""The operations that `tfredit.edit` applies. Their constructors are public; their methods are not."""

from tfredit.ops.assignments import Expr
from tfredit.ops.drop import Drop, Keep
from tfredit.ops.filter import Delete, Filter
from tfredit.ops.map import Map
from tfredit.ops.recipes import read_recipe
from tfredit.ops.relabel import Relabel
from tfredit.ops.rename import Rename
from tfredit.ops.retype import Retype
from tfredit.ops.set import Set

__all__ = ["Delete", "Drop", "Expr", "Filter", "Keep", "Map", "Relabel", "Rename", "Retype", "Set", "read_recipe"]
