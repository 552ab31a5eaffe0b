"""Classes from a user's file, and digests by which a run notices that its code has changed."""

import ast
import hashlib
import inspect
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from types import CodeType, ModuleType

from vqla_data import __version__
from vqla_data.errors import UsageError, nearest

PACKAGE = Path(__file__).resolve().parents[1]
_loaded: dict[Path, tuple[str, ModuleType]] = {}


def split_reference(name: str) -> tuple[Path, str] | None:
    """The file and the class of `FILE.py:CLASS`, or None for any other name."""
    match = re.fullmatch(r"(.+\.py):(\w+)", name.strip())
    return (Path(match[1]), match[2]) if match else None


def without_folder(name: str) -> str:
    """A method's or model's name as it is shown and shared: `mine.py:Net` for `/home/me/mine.py:Net`."""
    reference = split_reference(name)
    return f"{reference[0].name}:{reference[1]}" if reference else name


def load_class(file: Path, name: str) -> type:
    """Run a Python file, again only if it has changed, and give one of its classes. It may import files beside it."""
    if not file.is_file():
        raise UsageError(f"There is no file {file}. On a cluster, keep it where every machine sees it.")
    sources = _sources(file)
    if _loaded.get(file, ("",))[0] != (digest := _digest(sources)):
        module = ModuleType(f"vqla_user_{digest}")
        module.__file__, sys.modules[module.__name__] = str(file), module
        for other, imported in list(sys.modules.items()) if file in _loaded else ():
            own = Path(getattr(imported, "__file__", None) or "")
            if own in sources - {file} and not own.is_relative_to(PACKAGE):
                del sys.modules[other]  # a file beside it, which may be the one that changed
        sys.path.insert(0, str(file.parent))
        try:
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
        except Exception as error:
            places = [
                f", line {f.lineno}" for f in traceback.extract_tb(error.__traceback__) if f.filename == str(file)
            ]
            raise UsageError(f"{file}{''.join(places[-1:])} does not run: {type(error).__name__}: {error}") from error
        finally:
            sys.path.remove(str(file.parent))
        _loaded[file] = digest, module
    classes = {key: value for key, value in vars(_loaded[file][1]).items() if isinstance(value, type)}
    if name not in classes:
        raise UsageError(f"{file} has no class {name}. {nearest(name, classes)}")
    return classes[name]


def code_digest(*classes: type) -> str:
    """Changes with the release, and with the source of these classes and of the files that they import."""
    files: set[Path] = set()
    typed_in: list[object] = []
    for base in (base for one in classes for base in one.__mro__ if base.__module__.split(".")[0] != "torch"):
        file = getattr(sys.modules.get(base.__module__), "__file__", None)
        if file and file.endswith(".py") and base.__module__ not in sys.stdlib_module_names:
            path = Path(file).resolve()
            files |= _built_in_sources(path) if path.is_relative_to(PACKAGE) else _sources(path)
        else:  # as in a notebook
            typed_in += [_instructions(value.__code__) for value in vars(base).values() if inspect.isfunction(value)]
    return _digest(files, __version__, typed_in)


def _instructions(code: CodeType) -> object:
    return code.co_code, code.co_names, [_instructions(c) if isinstance(c, CodeType) else c for c in code.co_consts]


def _digest(files: Iterable[Path], *more: object) -> str:
    contents = sorted(file.read_bytes().replace(b"\r\n", b"\n") for file in files)
    return hashlib.sha256(repr((contents, more)).encode()).hexdigest()[:16]


def _sources(file: Path) -> set[Path]:
    """A file with those that it imports, however indirectly, from its own project or from this package."""
    root = next(folder for folder in file.parents if not (folder / "__init__.py").exists())
    found, waiting = set(), [file]
    while waiting:
        if (current := waiting.pop()) not in found:
            found.add(current)
            for level, module in _imports(current.read_bytes()):
                own = module.partition(".")[0]
                starts = [current.parents[level - 1]] if level else [PACKAGE.parent] if own == PACKAGE.name else []
                if not starts and not current.is_relative_to(PACKAGE) and own != "vqla_data":
                    # Installed code follows only its own modules, not the libraries that are installed beside it.
                    starts = [] if file.parent.name.endswith("-packages") else [file.parent]
                    starts += [root] if file.is_relative_to(root / own) else []
                places = (start.joinpath(*module.split(".")) for start in starts)
                waiting += [f for p in places for f in (Path(f"{p}.py"), p / "__init__.py") if f.is_file()]
    return found


_built_in_sources = cache(_sources)
"""Unlike a user's files, this package's are not loaded again, so what they import stays the same."""


@lru_cache(maxsize=512)
def _imports(source: bytes) -> list[tuple[int, str]]:
    """What a source imports: the number of leading dots, and the dotted name."""

    def names(node: ast.AST) -> Iterator[tuple[int, str]]:
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.level, node.module or ""
            yield from ((node.level, f"{node.module or ''}.{alias.name}") for alias in node.names)

    try:
        return [name for node in ast.walk(ast.parse(source)) for name in names(node)]
    except SyntaxError:  # running the file reports it
        return []
