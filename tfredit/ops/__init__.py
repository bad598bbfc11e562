"""The operations that `tfredit.edit` applies. Their constructors are public; their methods are not."""

from tfredit.keywords import names_keywords as _names_keywords
from tfredit.ops.recipes.reading import read_recipe as read_recipe
from tfredit.ops.registry import *
from tfredit.ops.registry import OPERATIONS as _OPERATIONS
from tfredit.ops.set.assignments import Expr as Expr

for _each in _OPERATIONS:
    _each.__init__ = _names_keywords(_each.__init__)  # type: ignore[method-assign]

TYPE_CHECKING = False
if not TYPE_CHECKING:  # A type checker follows the imports instead.
    __all__ = sorted(["Expr", "read_recipe", *(each.__name__ for each in _OPERATIONS)])
