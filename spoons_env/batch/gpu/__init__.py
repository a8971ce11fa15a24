"""The same step on an NVIDIA GPU."""
