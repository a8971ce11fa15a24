"""Rule bots as the text of their `repr`, which is read back without running any of it."""

import ast
from typing import Any

from spoons_env import bots
from spoons_env.messages import brief

PREFIXES = tuple(f"bots.{name}(" for name in ("make", "Member", "Switching", "Pool"))
_MOST_LETTERS = 300_000  # so that a run's config has room for it


def is_ours(policy: object) -> bool:
    if type(policy) is bots.Pool:
        return all(isinstance(each, str) or is_ours(each) for each in policy.members)
    return type(policy) in (bots.Bot, bots.Member, bots.Switching) and "act" not in vars(policy)


def written(policy: object) -> str | None:
    """None unless it is a rule bot or a pool of them."""
    text = repr(policy) if is_ours(policy) else ""
    return text if 0 < len(text) <= _MOST_LETTERS else None


def _value(node: Any) -> Any:
    match node:
        case ast.Call() if f"{ast.unparse(node.func)}(" in PREFIXES:
            options = {str(each.arg): _value(each.value) for each in node.keywords}
            return getattr(bots, node.func.attr)(*map(_value, node.args), **options)  # type: ignore[attr-defined]
        case ast.List():
            return [*map(_value, node.elts)]
        case ast.Dict():
            return dict(zip(map(_value, node.keys), map(_value, node.values), strict=True))
    return ast.literal_eval(node)


def read(text: str) -> Any:
    try:
        return _value(ast.parse(text, mode="eval").body)
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError) as error:
        raise ValueError(f"Could not make the bot {brief(text)}: {error}") from None
