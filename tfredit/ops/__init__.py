"""The operations that `tfredit.edit` applies. Their constructors are public; their methods are not."""

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tfredit.ops.registry import *
else:

    def __getattr__(name: str) -> object:
        """The registry is imported on first use, so that a command loads only its own operation."""
        if not name.islower() or name in ("read_recipe", "__all__"):  # The other names are modules.
            registry = import_module("tfredit.ops.registry")
            if name in ("__all__", *registry.__all__):
                return getattr(registry, name)
        raise AttributeError(f"module 'tfredit.ops' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __getattr__("__all__")
