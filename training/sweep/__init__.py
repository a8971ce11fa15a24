"""What `python -m training.sweep` is made of. Not public."""
