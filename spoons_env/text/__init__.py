"""Cards, moves, events, positions and rules in words, written and read."""

from spoons_env.text.events import narrate
from spoons_env.text.moves import move_prompt, move_text, parse_move, short_move_text
from spoons_env.text.names import card_text
from spoons_env.text.prompt import Prompt
from spoons_env.text.table import table_text

__all__ = [
    "Prompt",
    "card_text",
    "move_prompt",
    "move_text",
    "narrate",
    "parse_move",
    "short_move_text",
    "table_text",
]
