"""Masked PPO for turn-based games, and nothing else. Start with `loop.py`."""
