"""The PettingZoo environments, for code that does not use `pettingzoo.make`."""

from spoons_env.envs.aec import SpoonsAECEnv
from spoons_env.envs.parallel import SpoonsParallelEnv

__all__ = ["env", "parallel_env", "raw_env"]

# The environment makes the stock wrappers' checks itself, so `env` needs none.
env = raw_env = SpoonsAECEnv
parallel_env = SpoonsParallelEnv
