"""A dataclass as a command line."""

import sys
from dataclasses import fields, make_dataclass, replace
from typing import Annotated, Any

import tyro

from training._cli.checks import Options, checked_fields
from training._cli.messages import as_flag
from training._cli.numbers import NUMBERS

_SYNONYMS = {"against": "--opponents", "opponents": "--against"}


def _words(options: Any) -> list[str]:
    """The command line, with each synonym in the command's own spelling."""
    own = {_SYNONYMS[f.name]: as_flag(f.name) for f in fields(options) if f.name in _SYNONYMS}
    parts = (word.partition("=") for word in sys.argv[1:])
    return [own.get(flag, flag) + equals + value for flag, equals, value in parts]


def _refuse_repeats(words: list[str]) -> None:
    """The parser would keep the last, and drop the others in silence."""
    flags = [word.partition("=")[0].replace("_", "-") for word in words if word.startswith("--")]
    names = [flag.replace("--no-", "--", 1) for flag in flags]
    for place, name in enumerate(names):
        if name in names[:place]:
            raise ValueError(f"{name} is given twice. Give it once, with all of its values.")


def parse(options: type[Options], program: str) -> Options:
    """If the class has `GROUPS`, the dataclasses that it is made of, --help keeps them apart."""
    _refuse_repeats(_words(options))
    groups = getattr(options, "GROUPS", None)
    kind: Any = options
    config: tuple[Any, ...] = (tyro.conf.PositionalRequiredArgs, tyro.conf.FlagCreatePairsOff)
    if groups:
        kind = make_dataclass(
            options.__name__,
            [(k, Annotated[g, tyro.conf.arg(help=g.__doc__)], g()) for k, g in groups.items()],
        )
        config = (tyro.conf.OmitArgPrefixes,)
    given = vars(
        tyro.cli(
            kind,
            prog=program,
            description=options.__doc__,
            args=_words(options),
            config=config,
            registry=NUMBERS,
        )
    )
    if groups:
        given = {name: value for group in given.values() for name, value in vars(group).items()}
    return options(**checked_fields(options, given))


def typed(options: Any) -> dict[str, Any]:
    """The options that the command line gave, even at their default values."""
    flags = {word.partition("=")[0].replace("_", "-") for word in _words(options)}
    return {
        name: value
        for name, value in vars(options).items()
        if flags & {as_flag(name), as_flag(f"no_{name}")}
    }


def with_rules(options: Options, **also_short: str) -> Options:
    """The options, with each rule that has a flag of its own moved to that flag."""
    from training._cli.rules import fold_rules

    given = checked_fields(type(options), fold_rules(typed(options), **also_short))
    return replace(options, **given)  # type: ignore[type-var]
