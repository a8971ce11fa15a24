"""Our network as a policy for `MaskablePPO`."""

from typing import Any

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor

from training import features
from training.network import Network, Thought


class _WithSideLoss(torch.autograd.Function):
    """Passes `values` through, and has `loss` minimised along with whatever they go into."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, loss: Tensor) -> Tensor:
        return values.view_as(values)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        return gradients[0], gradients[0].new_ones(())


class SpoonsPolicy(MaskableActorCriticPolicy):
    """Its inputs are the public features, any hidden ones, and the teacher's action."""

    def __init__(
        self, *args: Any, network: Network, dtype: torch.dtype, belief_weight: float, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.network, self.dtype, self.belief_weight = network, dtype, belief_weight
        self.entropy = self.race_entropy = self.imitation = self.call_imitation = 0.0

    @property
    def is_taught(self) -> bool:
        return bool(self.imitation or self.call_imitation)

    def _build(self, lr_schedule: Schedule) -> None:
        """The network is given, and its optimiser is made once it is on its device."""

    def make_optimizer(self) -> None:
        self.optimizer = torch.optim.Adam(self.network.parameters(), eps=1e-5, fused=True)

    def arithmetic(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)

    def _think(self, inputs: Tensor, masks: Any) -> tuple[Thought, Tensor]:
        public, hidden = inputs[:, : features.SIZE], inputs[:, features.SIZE : -1]
        with self.arithmetic():
            thought = self.network(public, torch.as_tensor(masks, device=inputs.device))
            values = self.network.value(thought, hidden)
            if self.belief_weight and torch.is_grad_enabled():
                side_loss = self.belief_weight * self.network.belief_loss(thought, hidden)
                values = _WithSideLoss.apply(values, side_loss)
        if self.is_taught and torch.is_grad_enabled():
            calling = inputs[:, features.CALLING] > 0
            weight = torch.where(calling, self.call_imitation, self.imitation)
            side_loss = -(weight * thought.choice.log_probability(inputs[:, -1].long())).mean()
            values = _WithSideLoss.apply(values, side_loss)
        return thought, values

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        thought, values = self._think(obs, action_masks)
        actions = thought.choice.likeliest() if deterministic else thought.choice.sample()
        return actions, values, thought.choice.log_probability(actions)

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The entropy comes already weighted, because the race has a weight of its own."""
        thought, values = self._think(obs, action_masks)
        weight = torch.where(obs[:, features.RACING] > 0, self.race_entropy, self.entropy)
        return values, thought.choice.log_probability(actions), thought.choice.entropy() * weight
