"""The recipe of the shipped network `grandmaster`."""
