"""A dataclass as a command line. The command line is read here, once."""

from dataclasses import fields, make_dataclass
from typing import Annotated, Any, get_origin

import tyro

from training._cli.numbers import NUMBERS
from training._common.checks import checked
from training._common.messages import as_flag
from training._common.options import literal

_SYNONYMS = {"against": "--opponents", "opponents": "--against", "tasks": "--task"}


def _in_own_spelling(words: list[str], options: type) -> list[str]:
    own = {_SYNONYMS[f.name]: as_flag(f.name) for f in fields(options) if f.name in _SYNONYMS}
    parts = (word.partition("=") for word in words)
    return [own.get(flag, flag) + equals + value for flag, equals, value in parts]


def _as_sweeps_write(words: list[str], options: type) -> tuple[list[str], dict[str, bool]]:
    """Take out --flag=True and --flag False, and spread a list such as --players=[3,4]."""
    kinds = {as_flag(each.name): each.type for each in fields(options)}
    left, plain, switches = list(words), [], {}
    while left:
        flag, equals, text = (word := left.pop(0)).partition("=")
        kind = kinds.get(flag.replace("_", "-"))
        if kind is bool and not equals and left and left[0].lower() in ("true", "false"):
            text = left.pop(0)
        if kind is bool and text:
            name = flag.removeprefix("--").replace("-", "_")
            switches[name] = checked(flag, text, bool)
        elif get_origin(kind) is tuple and text.startswith("[") and isinstance(literal(text), list):
            plain += [flag, *map(str, literal(text))]
        else:
            plain.append(word)
    return plain, switches


def _names_of_flags(words: list[str]) -> list[str]:
    """A repeated flag is refused, because the parser would keep only its last values."""
    names: list[str] = []
    for word in words:
        if word.startswith("--"):
            name = word.partition("=")[0].removeprefix("--").replace("-", "_").removeprefix("no_")
            if name in names:
                raise ValueError(
                    f"{as_flag(name)} is given twice. Give it once, with all of its values."
                )
            names.append(name)
    return names


def parse(options: type, words: list[str], program: str) -> tuple[dict[str, Any], frozenset[str]]:
    """Return every field's value, and the names of those that were typed.

    If the class has `GROUPS`, the dataclasses that it is made of, --help keeps them apart.
    """
    words = _in_own_spelling(words, options)
    typed = frozenset(_names_of_flags(words))
    words, switches = _as_sweeps_write(words, options)
    groups = getattr(options, "GROUPS", None)
    kind: Any = options
    config: tuple[Any, ...] = (tyro.conf.PositionalRequiredArgs, tyro.conf.FlagCreatePairsOff)
    if groups:
        sections = [
            (name, Annotated[group, tyro.conf.arg(help=group.__doc__)], group())
            for name, group in groups.items()
        ]
        kind = make_dataclass(options.__name__, sections)
        config = (tyro.conf.OmitArgPrefixes,)
    parsed = tyro.cli(
        kind, prog=program, description=options.__doc__, args=words, config=config, registry=NUMBERS
    )
    values: dict[str, Any] = {}
    for part in vars(parsed).values() if groups else [parsed]:
        values |= {each.name: getattr(part, each.name) for each in fields(part) if each.init}
    return values | switches, typed.intersection(values)
