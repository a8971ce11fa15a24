"""Reading a language model's reply. It is never guessed at: a doubtful one names no move."""

import re
import unicodedata
from typing import TYPE_CHECKING

from spoons_env.cards import RANKS
from spoons_env.messages import brief
from spoons_env.text.moves import SHORTCUTS, named_action

if TYPE_CHECKING:
    from spoons_env.game import View

# Models mark their reasoning in many ways, so a mark is taken for that unless it says otherwise.
_ANSWER_MARK = re.compile(
    r"""
    <[/|\w]{0,20}?(?:answer|box|final|move|output|response|solution)[|\w]{0,20}>
    | \[/?(?:answer|final|move|output|response|solution)\](?![ ]?:)
    | </?(?:b|br|code|div|em|h\d|i|p|pre|span|strong|u)[ ]?/?> | </s>
    """,
    re.VERBOSE,
)
_MARK = re.compile(r"(<[/|]?[a-z][\w:|-]{0,40}>|◁/?\w+▷|\[/\w+\]|^\[[a-z_]{3,40}\](?![ ]?:|$))")
_END_OF_THOUGHT = re.compile(r"end_(?:of_)?(?:think|thought|reason)")
_MARKUP = re.compile(
    r"""
    ^```\w*$ | ^-{3,}$                      # a code fence, or a rule
    | \\(?:boxed|text|textbf|texttt|mathrm|mathbf)\b | \\[][() ] | (?<!~)~(?!~)  # LaTeX
    | (?!^\*[ ])\*                          # emphasis, but not an item of a list
    | [][_`\#${}"'“”‘’\u200b\ufeff]
    """,
    re.VERBOSE | re.MULTILINE,
)
# A decoder that drops the marks leaves the answer stuck to whatever came before it.
_STUCK_MOVE = re.compile(r"(?<=[a-z.!?])(?=\**(?:Move|MOVE)\b)")
# It may also follow a sentence, as when a model changes its mind, but not an item's number.
_MOVE_LINE = re.compile(r"(?:^|(?<!\d)[.!?] )(?:final |my )?move ?:", re.MULTILINE)
_RANK_WORDS = "two three four five six seven eight nine ten jack queen king ace"
_RANK_OF = dict(zip(_RANK_WORDS.split(), RANKS.lower(), strict=True))
_CARD_IN_FULL = re.compile(r"\b(\w+) of (clubs|diamonds|hearts|spades)$")


def _closes(mark: str) -> bool:
    return "/" in mark or _END_OF_THOUGHT.search(mark) is not None


def _opens(mark: str) -> bool:
    """A mark with a bar, such as <|message|>, may only stand between two parts of a reply."""
    return not _closes(mark) and ("|" not in mark or mark.startswith(("<|begin", "<|start_")))


def _after_reasoning(reply: str) -> str:
    """What follows the last mark, such as </think>. Nothing does if that mark was left open."""
    parts = _MARK.split(_ANSWER_MARK.sub(" ", reply).strip())
    text = parts.pop()
    while parts and not text.strip() and not _closes(parts[-1]):  # such as <eos>
        parts.pop()
        text = parts.pop()
    return "" if parts and _opens(parts[-1]) else text


def _answer(reply: str) -> str:
    """All that follows the last "Move:", or else the whole reply, without markup.

    A move that has more words after it may be a draft, in reasoning that was cut off.
    """
    reply = _STUCK_MOVE.sub("\n", unicodedata.normalize("NFKC", reply)).lower()
    lines = (_MARKUP.sub(" ", line.strip()) for line in _after_reasoning(reply).splitlines())
    text = "\n".join(" ".join(line.split()) for line in lines)
    return _MOVE_LINE.split(text)[-1]


def _card_name(in_full: re.Match[str]) -> str:
    rank, suit = in_full.groups()
    return _RANK_OF.get(rank, rank) + suit[0]


def read_move(reply: str, view: "View") -> int | None:
    """The action that a reply names, or None.

    The answer is all that follows the last "Move:", or else the whole reply. Without its markup it
    must be exactly one legal move, such as "play TH", "10♥" or "the ten of hearts". Reasoning in
    marks, such as <think> or [THINK], is left out, and a reply that leaves it open names no move.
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
