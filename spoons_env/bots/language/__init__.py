"""A language model as a player: asking it, and keeping its calls."""
