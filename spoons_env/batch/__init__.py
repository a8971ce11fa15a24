"""Many games at once."""

from spoons_env.batch.api import Batch
from spoons_env.batch.lanes import Step

__all__ = ["Batch", "Step"]
