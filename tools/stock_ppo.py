"""`MaskablePPO` with its own update, recorded once and compiled.

Its defaults make over two million minibatches of 64 in the task `match`, and most of their time is
Python's. The loss and the clipping are traced from the library. It needs a C++ compiler.
"""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Any
from unittest import mock

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples as Minibatch
from torch.fx.experimental.proxy_tensor import make_fx


class CompiledPPO(MaskablePPO):
    """For settings that stay constant, as the defaults do. It logs nothing of its updates."""

    def train(self) -> None:
        weights, optimizer = list(self.policy.parameters()), self.policy.optimizer
        optimizer.param_groups[0]["fused"] = True
        for _ in range(self.n_epochs):
            shuffled = next(self.rollout_buffer.get())
            for minibatch in zip(*(part.split(self.batch_size) for part in shuffled), strict=True):
                gradients = self._gradients(weights, list(minibatch))
                for weight, gradient in zip(weights, gradients, strict=True):
                    weight.grad = gradient
                optimizer.step()

    @cached_property
    def _gradients(self) -> Callable[..., list[torch.Tensor]]:
        def of_one(weights: list[torch.Tensor], minibatch: list[torch.Tensor]) -> list[Any]:
            model: Any = copy.copy(self)
            model.n_epochs, model.rollout_buffer = 1, copy.copy(self.rollout_buffer)
            model.rollout_buffer.get = lambda _: [Minibatch(*minibatch)]
            self.policy.zero_grad()
            with mock.patch.multiple(
                self.policy.optimizer, step=mock.DEFAULT, zero_grad=mock.DEFAULT
            ):
                MaskablePPO.train(model)
            return [weight.grad for weight in weights]

        rows = np.arange(self.n_steps * self.n_envs)[: self.batch_size]
        example = list(self.policy.parameters()), list(self.rollout_buffer._get_samples(rows))
        graph = make_fx(of_one, _error_on_data_dependent_ops=False)(*example)
        graph.graph.eliminate_dead_code()  # what was only logged
        graph.recompile()
        return torch.no_grad()(torch.compile(graph, fullgraph=True, options={"cpp_wrapper": True}))

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_gradients"]
