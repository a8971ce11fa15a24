"""What each move is worth: the chance to win after it, when `expert`s play on."""

from spoons_env.grading.limits import allowance, applies, check_applies, is_expert, is_search
from spoons_env.grading.matches import match_gain
from spoons_env.grading.moves import Grades, gain, grade, move_values

__all__ = [
    "Grades",
    "allowance",
    "applies",
    "check_applies",
    "gain",
    "grade",
    "is_expert",
    "is_search",
    "match_gain",
    "move_values",
]
