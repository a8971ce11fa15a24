"""Importing this registers `python_spoons` and `python_spoons_mini`. It needs `open_spiel`."""

from spoons_env.openspiel import full  # noqa: F401
from spoons_env.openspiel.mini import MINI_RULES
from spoons_env.openspiel.solving import Solved, nash_conv, solve

__all__ = ["MINI_RULES", "Solved", "nash_conv", "solve"]
