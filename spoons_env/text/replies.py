"""Reading a language model's reply. It is never guessed at: a doubtful one names no move."""

import re
from typing import TYPE_CHECKING

from spoons_env.cards import RANKS
from spoons_env.messages import brief
from spoons_env.text.moves import SHORTCUTS, named_action

if TYPE_CHECKING:
    from spoons_env.game import View

_REASONING = re.compile(r"<(/?)(?:think|thinking|thought|reasoning)>")
_MARKUP = re.compile(
    r"""
    ^```\w*$                                # a code fence
    | </?(?:answer|move|b|i|em|strong|code|p)>
    | \\(?:boxed|text|textbf|texttt|mathrm|mathbf)\b | \\[][() ] | (?<!~)~(?!~)  # LaTeX
    | (?!^\*[ ])\*                          # emphasis, but not an item of a list
    | [][_`\#${}"'“”‘’]
    """,
    re.VERBOSE | re.MULTILINE,
)
# It may also follow a sentence, as when a model changes its mind, but not an item's number.
_MOVE_LINE = re.compile(r"(?:^|(?<!\d)[.!?] )(?:final |my )?move ?:", re.MULTILINE)
_RANK_WORDS = "two three four five six seven eight nine ten jack queen king ace"
_RANK_OF = dict(zip(_RANK_WORDS.split(), RANKS.lower(), strict=True))
_CARD_IN_FULL = re.compile(r"\b(\w+) of (clubs|diamonds|hearts|spades)$")


def _answer(reply: str) -> str:
    """What follows the last "Move:" on its line, or else the whole reply, without markup."""
    *reasoning, text = _REASONING.split(reply.lower())
    if reasoning and reasoning[-1] != "/":  # it was cut off while it reasoned
        return ""
    lines = (_MARKUP.sub(" ", line.strip()) for line in text.splitlines())
    text = "\n".join(" ".join(line.split()) for line in lines)
    *before, answer = _MOVE_LINE.split(text)
    first_line = answer.partition("\n")[0]
    return first_line if before and first_line else answer


def _card_name(in_full: re.Match[str]) -> str:
    rank, suit = in_full.groups()
    return _RANK_OF.get(rank, rank) + suit[0]


def read_move(reply: str, view: "View") -> int | None:
    """The action that a reply names, or None.

    After any reasoning, the answer is the last "Move:" line, or else the whole reply. Without its
    markup it must be exactly one legal move, such as "play TH", "10♥" or "the ten of hearts".
    """
    if not isinstance(reply, str):
        raise ValueError(f"A reply must be text, such as 'Move: play TH', not {brief(reply)}.")
    words = _answer(reply).strip().rstrip(" .!").split()
    answer = " ".join(word for word in words if word != "the")
    answer = _CARD_IN_FULL.sub(_card_name, answer)
    try:
        action = named_action(view, answer, seats_are_places=True)
    except ValueError:
        return None
    # A "no" may be a refusal, and not a pass.
    is_shortcut = SHORTCUTS.get(answer) == action
    return action if action in view.legal_actions and not is_shortcut else None
