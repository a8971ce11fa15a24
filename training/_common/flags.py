"""The base class of a command's options."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar


@dataclass(frozen=True)
class Flags:
    """Options that know which of them were typed, even at their default values."""

    typed: frozenset[str] = field(default=frozenset(), init=False, compare=False, repr=False)
    """The names of the fields that the command line gave."""

    SHORT_FOR_RULES: ClassVar[Mapping[str, str]] = {}
    """Its flags that stand for a key of --rules, by that key, besides --players and --etiquette."""
    IS_FOR_A_RUN: ClassVar[bool] = False
    """If so, the run validates the flags, once it has merged them with its other sources."""

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name in self.typed}
