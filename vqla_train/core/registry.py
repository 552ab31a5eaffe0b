"""Methods, or models, by name."""

from functools import cached_property
from importlib import import_module
from importlib.metadata import entry_points
from typing import Generic, TypeVar, cast

from vqla_data.errors import UsageError, nearest
from vqla_data.store.outputs import user_path
from vqla_train.core.code import load_class, split_reference

T = TypeVar("T")


def absolute(name: str) -> str:
    """A name that means the same class in any process: `FILE.py:CLASS` gets the file's whole path."""
    reference = split_reference(name)
    return f"{user_path(reference[0])}:{reference[1]}" if reference else name


class Registry(Generic[T]):
    """Finds a class among the built-in ones, the registered ones and the entry points, or in `FILE.py:CLASS`.

    Args:
        kind: `method` or `model`. The built-in ones are in the package `vqla_train.KINDs`, and the entry points in
            the group `vqla.KINDs`.
        base: `MODULE:CLASS` of the class that all must subclass.
        built_in: `MODULE:CLASS` by name. A module is imported only when it is used.
    """

    def __init__(self, kind: str, base: str, built_in: dict[str, str]) -> None:
        self.kind, self.base, self.built_in = kind, base, built_in
        self.registered: dict[str, type[T]] = {}

    def register(self, name: str, found: type[T]) -> None:
        """Make a class from outside the package known to this process under a name."""
        if name in self.built_in:
            raise UsageError(f"'{name}' is a built-in {self.kind}; choose another name.")
        self.registered[name] = found

    def names(self) -> list[str]:
        """Every name, the built-in ones first."""
        return list(dict.fromkeys([*self.built_in, *self.registered, *self._installed]))

    @cached_property
    def _installed(self) -> list[str]:
        """Looked up once, since that reads a file of every installed package."""
        return sorted(entry_points(group=f"vqla.{self.kind}s").names)

    def get(self, name: str) -> type[T]:
        """The class of this name. For `FILE.py:CLASS` it runs the file, so never pass a name that a run stored."""
        if name in self.built_in:
            return _imported(f"vqla_train.{self.kind}s.{self.built_in[name]}")
        if reference := split_reference(absolute(name)):
            found = load_class(*reference)
        elif name in self.registered:
            found = self.registered[name]
        elif entries := entry_points(group=f"vqla.{self.kind}s", name=name):
            found = entries[name].load()
        else:
            advice = "Name its class too: FILE.py:CLASS." if ".py" in name else nearest(name, self.names())
            raise UsageError(f"There is no {self.kind} '{name}'. {advice}")
        if not issubclass(found, _imported(self.base)):
            raise UsageError(f"{name} is no {self.kind}: it must be a subclass of {self.base.replace(':', '.')}.")
        if missing := sorted(getattr(found, "__abstractmethods__", ())):
            raise UsageError(f"{name} must implement {', '.join(missing)}.")
        return cast(type[T], found)


def _imported(path: str) -> type:
    module, _, name = path.partition(":")
    return getattr(import_module(module), name)
