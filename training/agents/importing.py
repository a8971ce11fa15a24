"""Finding what `module:Name` names. A file from a stranger may be what names it."""

import importlib
import importlib.util
import itertools
import operator
import os
import pkgutil
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from spoons_env.messages import brief
from training._common.messages import described

PATH = r"\w[\w.]*:\w[\w.<>]*"
_GIVEN: dict[str, type] = {}  # passed as objects, perhaps from a notebook or a function
_importing: list[str] = []  # the modules that `find` is importing


def _script() -> str | None:
    """The name under which another program would import the running one."""
    main = sys.modules["__main__"]
    if spec := getattr(main, "__spec__", None):
        return spec.name
    return Path(main.__file__).stem if getattr(main, "__file__", None) else None  # type: ignore[arg-type]


def refuse_while_importing(what_it_does: str, call: str) -> None:
    """A script that defines a class may also train it, and must not when it is asked for that."""
    if _importing:
        raise ValueError(
            f"Importing {_importing[-1]} {what_it_does}. "
            f'Put its call of {call}() under if __name__ == "__main__":'
        )


def path_of(kind: type) -> str:
    module = kind.__module__
    if module == "__main__" and re.fullmatch(r"\w[\w.]*", script := _script() or ""):
        module = script
    _GIVEN[name := f"{module}:{kind.__qualname__}"] = kind
    return name


def _check_apart(module: str, folder: Path) -> None:
    """Refuse a module in a stranger's folder, which may lie under the current one."""
    for name in itertools.accumulate(module.split("."), "{}.{}".format):
        spec = None if name in sys.modules else importlib.util.find_spec(name)
        places = [Path(spec.origin)] if spec and spec.origin and spec.has_location else []
        places += [place.resolve() for place in places]
        if any(p.absolute().is_relative_to(folder.resolve()) for p in places):
            raise ImportError("a checkpoint's own folder is never imported from")
        if name.endswith(".__main__") and name not in sys.modules:
            raise ImportError("importing it would run a program")


def _given(path: str) -> type | None:
    """A class that was passed as an object, unless its module has one of that name now.

    The module may have been edited and reloaded since, and then the name means the new class.
    """
    if (given := _GIVEN.get(path)) is None or "<" in path:
        return given
    if given.__module__ in sys.modules:
        with suppress(AttributeError):
            now = operator.attrgetter(given.__qualname__)(sys.modules[given.__module__])
            return now if isinstance(now, type) else given
        return given
    with suppress(ImportError, ValueError):
        if importlib.util.find_spec(given.__module__):
            return None
    return given


def find(path: str, named_in: Path | None = None) -> Any:
    """Imports from Python's usual path and the current folder, but not from `named_in`."""
    if given := _given(path):
        return given
    if not re.fullmatch(PATH, path):
        raise ValueError(f"{brief(path)} is not of the form module:Class.")
    module, _, name = path.partition(":")
    if os.getcwd() not in sys.path and "" not in sys.path:
        sys.path.append(os.getcwd())
    _importing.append(module)
    try:
        importlib.invalidate_caches()
        if named_in is not None and module != _script():
            _check_apart(module, named_in)
        return pkgutil.resolve_name(f"__main__:{name}" if module == _script() else path)
    except (Exception, SystemExit) as error:
        failure = f"Could not load {brief(path)}: {described(error)}"
        if not isinstance(error, ImportError | AttributeError):  # the module's own code failed
            raise ValueError(failure) from error
        places = f"in the current folder, {os.getcwd()}, or on PYTHONPATH"
        advice = f"Write module:Class, for a module (without .py) {places}."
        if named_in is not None:
            advice = (
                f"{named_in} needs that class, and no code is imported from inside it. Put the "
                f"module {places}. If the class was defined in a notebook, or has moved, correct "
                "its name in config.json."
            )
        raise ValueError(f"{failure}. {advice}") from None
    finally:
        _importing.pop()
