"""One game: `Game`, a seat's `View` of it, set-ups, the move log and the format of records."""

from spoons_env.game.game import Game, IllegalAction, checked_action, illegal_action_error
from spoons_env.game.view import Table, View

__all__ = ["Game", "IllegalAction", "Table", "View", "checked_action", "illegal_action_error"]
