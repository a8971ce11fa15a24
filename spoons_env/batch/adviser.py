"""`Batch.suggest`: asking one policy for its action in every row, whoever sits there."""

import numpy as np

from spoons_env.batch.policies.seating import Seating
from spoons_env.batch.runner import Runner
from spoons_env.batch.step import cpu
from spoons_env.bots.pools import check_policy


class Adviser(Seating):
    """The seating of a single policy or pool, which keeps its memory from one call to the next."""

    def __init__(self, policy: object) -> None:
        check_policy(policy)
        super().__init__([policy], np.ones(1, np.int64))
        self.code = int(self.codes.item())
        self._last_step = 0

    def suggest(self, runner: Runner) -> np.ndarray:
        runner.check_under_way()
        if self.history > runner.buffers.events.shape[2]:
            raise ValueError(f"That policy reads events. Use a batch with history={self.history}.")
        self.check_rules(runner.rulebook.possible)
        if runner.steps_made != self._last_step + 1:  # then it may have missed some choices
            for adapter in self.adapters:
                if adapter.tracker:
                    adapter.tracker.invalidate()
        self._last_step = runner.steps_made

        buffers = runner.buffers._replace(bots=self.bots, pools=self.pools)
        actions = np.empty(runner.count, np.int64)
        cpu.suggest_rows(tuple(buffers), self.code, actions)
        # Where Python must be asked, the kernel has left `~policy` in place of an action.
        if self.asked and len(rows := np.flatnonzero(actions < 0)):
            runner.ask(self, runner.repeat(), rows, ~actions[rows], actions)
            runner.advised_from_memory |= any(adapter.remembers for adapter in self.asked)
        return actions
