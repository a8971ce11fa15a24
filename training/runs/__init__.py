"""A training run around the learner: its settings, its checks, its folder and its processes."""
