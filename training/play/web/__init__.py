"""The table in a browser: `python -m training.play --web`. Not public."""
