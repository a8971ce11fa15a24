"""What `python -m training.benchmark` measures. Not public."""
