"""What `python -m training.play` is made of. Not public."""
