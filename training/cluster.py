"""Connecting to Ray."""

from training.evaluation.on_ray import connected, private_environment

__all__ = ["connected", "private_environment"]
