"""The network's inputs, worked out from the observation.

They have no weights, so the learner computes them once for each decision, not once an epoch.
Stored checkpoints depend on them, so a change needs a new checkpoint format beside the old.
The rule options are left out: they are constant in a run, so a network cannot learn their meaning.
"""
