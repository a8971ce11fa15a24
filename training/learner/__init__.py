"""What `python -m training.ppo` is made of. Not public."""
