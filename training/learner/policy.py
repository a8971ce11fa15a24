"""Our network as a policy for `MaskablePPO`."""

from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from spoons_env.rules import Phase
from training.learner.buffer import Inputs
from training.network import Network


class _WithSideLoss(torch.autograd.Function):
    """Passes `values` through, and has `loss` minimised along with whatever they go into."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, loss: Tensor) -> Tensor:
        return values.view_as(values)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        return gradients[0], gradients[0].new_ones(())


class SpoonsPolicy(MaskableActorCriticPolicy):
    """It is given `Inputs` in place of observations and masks."""

    def __init__(self, *args: Any, network: Network, belief_weight: float, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.network, self.belief_weight = network, belief_weight
        self.entropy = self.race_entropy = self.imitation = self.call_imitation = 0.0

    @property
    def is_taught(self) -> bool:
        return bool(self.imitation or self.call_imitation)

    def _build(self, lr_schedule: Schedule) -> None:
        """The network is given, and its optimiser is made once it is on its device."""

    def make_optimizer(self) -> None:
        self.optimizer = torch.optim.Adam(self.network.parameters(), eps=1e-5, fused=True)

    def _by_phase(self, inputs: Inputs, phase: Phase, weight: float, otherwise: float) -> Tensor:
        return torch.where(self.network.tensor(inputs.public.in_phase(phase)), weight, otherwise)

    def forward(  # type: ignore[override]
        self, inputs: Inputs, deterministic: bool = False
    ) -> tuple[Tensor, Tensor, Tensor]:
        thought = self.network(inputs.public)
        values = self.network.value(thought, self.network.tensor(inputs.hidden))
        actions = thought.choice.likeliest() if deterministic else thought.choice.sample()
        return actions, values, thought.choice.log_probability(actions)

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The entropy comes already weighted, because the race has a weight of its own."""
        network = self.network
        thought, hidden = network(obs.public), network.tensor(obs.hidden)
        values = network.value(thought, hidden)
        if self.belief_weight:
            side_loss = self.belief_weight * network.belief_loss(thought, hidden)
            values = _WithSideLoss.apply(values, side_loss)
        if self.is_taught:
            weight = self._by_phase(obs, Phase.CALL, self.call_imitation, self.imitation)
            copied = thought.choice.log_probability(network.tensor(obs.taught))
            values = _WithSideLoss.apply(values, -(weight * copied).mean())
        weight = self._by_phase(obs, Phase.SPOONS, self.race_entropy, self.entropy)
        return values, thought.choice.log_probability(actions), thought.choice.entropy() * weight
