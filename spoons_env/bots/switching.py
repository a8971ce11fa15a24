"""Bots that take turns in one seat."""

from collections.abc import Sequence

import numpy as np

from spoons_env._checks import listed, whole
from spoons_env.bots import decide
from spoons_env.bots.bot import Bot, is_plain_bot, spell_call
from spoons_env.bots.builtin import make
from spoons_env.bots.pools import Pool, policy_name
from spoons_env.messages import brief

MAX_PARTS = 1000


def _checked_part(given: object) -> Bot:
    part = make(given) if isinstance(given, str) else given
    if isinstance(part, Pool):
        raise ValueError(
            f"Switching takes bots, and {brief(part.name)} is a pool. Make a Switching for each "
            "choice of its members, and put those in a Pool."
        )
    if not (isinstance(part, Bot) and is_plain_bot(part)) or part._searches:
        raise ValueError(
            f"Switching takes the rule bots other than search, not {brief(policy_name(part))}. To "
            "switch among other policies, write one whose act goes by view.round."
        )
    return part


class Switching(Bot):
    """Compiled bots that take turns in one seat, each for so many rounds.

    Each match begins with the first, and the last is followed by the first again. A `Switching`
    within another also counts its rounds from the start of the match.

    Args:
        bots: Rule bots other than `search`, or their names.
        every: How many rounds each plays at a time. In the task `race`, each race is a round.
        name: By default it lists the bots' names and `every`.

    Raises:
        ValueError: An argument is not valid. The message names it.
    """

    def __init__(
        self, bots: Sequence[Bot | str], every: int = 5, *, name: str | None = None
    ) -> None:
        self._parts = [*map(_checked_part, listed("Switching's bots", bots))]
        self._every = whole("every", every, 1, 2**31)
        records = sum(len(part._settings.view(decide.SETTINGS)) for part in self._parts)
        whole("The number of Switching's bots", records, 1, MAX_PARTS)
        self._note_parts(
            styles={style for part in self._parts for style in part.styles},
            habits={habit for part in self._parts for habit in part.habits},
            has_a_stranger=any(part.held_out for part in self._parts),
        )
        own = decide.new_settings(
            kind=decide.SWITCHING, every=self._every, parts=len(self._parts), first_part=1
        )
        parts = decide.side_by_side([part._settings for part in self._parts])
        self._settings = np.concatenate([own, parts])
        labels = (part._label() for part in self._parts)
        each = ("|".join(sorted(part.parts)) for part in self._parts)
        whole_name = spell_call("switching", *each, every=self._every)
        self.parts = frozenset([whole_name]).union(*(part.parts for part in self._parts))
        """As for any `Bot`."""
        self._take_name(name, spell_call("switching", *labels, every=self._every))

    def __repr__(self) -> str:
        return spell_call("bots.Switching", self._parts, every=self._every, **self._given_name())
