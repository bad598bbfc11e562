"""Every operation. A line here makes it a name in `tfredit.ops` and, by its verb, a step of recipes."""

from typing import TYPE_CHECKING

from tfredit.keywords import names_keywords
from tfredit.ops.boxes.edits import BoxesClip as BoxesClip
from tfredit.ops.boxes.edits import BoxesDedupe as BoxesDedupe
from tfredit.ops.boxes.edits import BoxesDelete as BoxesDelete
from tfredit.ops.boxes.edits import BoxesFilter as BoxesFilter
from tfredit.ops.boxes.edits import BoxesSet as BoxesSet
from tfredit.ops.boxes.relabel import BoxesRelabel as BoxesRelabel
from tfredit.ops.drop import Drop as Drop
from tfredit.ops.drop import Keep as Keep
from tfredit.ops.filter import Delete as Delete
from tfredit.ops.filter import Filter as Filter
from tfredit.ops.map.operation import Map as Map
from tfredit.ops.map.operation import MapBatches as MapBatches
from tfredit.ops.map.operation import MapBytes as MapBytes
from tfredit.ops.map.operation import MapMessage as MapMessage
from tfredit.ops.operation import Operation
from tfredit.ops.patch import Patch as Patch
from tfredit.ops.recipes.reading import read_recipe as read_recipe
from tfredit.ops.relabel.operation import Relabel as Relabel
from tfredit.ops.rename import Rename as Rename
from tfredit.ops.resize.operation import Resize as Resize
from tfredit.ops.retype.operation import Retype as Retype
from tfredit.ops.set.assignments import Expr as Expr
from tfredit.ops.set.operation import Set as Set
from tfredit.ops.steps import StepsDelete as StepsDelete
from tfredit.ops.steps import StepsFilter as StepsFilter
from tfredit.ops.steps import StepsSet as StepsSet
from tfredit.ops.update.operation import Update as Update

OPERATIONS: list[type[Operation]] = [
    each for each in globals().values() if isinstance(each, type) and Operation in each.__mro__[1:]
]
for _each in OPERATIONS:
    _each.__init__ = names_keywords(_each.__init__)  # type: ignore[method-assign]

if not TYPE_CHECKING:  # A type checker follows the imports instead.
    __all__ = sorted(["Expr", "read_recipe", *(each.__name__ for each in OPERATIONS)])
