"""The PettingZoo environments, for code that does not use `pettingzoo.make`."""

from spoons_env.envs.aec import SpoonsAECEnv
from spoons_env.envs.parallel import SpoonsParallelEnv

__all__ = ["env", "parallel_env", "raw_env"]

env = SpoonsAECEnv
"""Makes the AEC environment. It takes the fields of `Rules` and the environments' options."""
raw_env = env
"""The same, because the environment makes the stock wrappers' checks itself."""
parallel_env = SpoonsParallelEnv
"""Makes the Parallel environment, in which a wave of the race is one step."""
