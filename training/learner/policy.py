"""A `Network` as a policy for Stable-Baselines3."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy

from spoons_env import Step
from spoons_env.bots import Choices
from training.agents.blueprints import Blueprint
from training.agents.policies import NetworkPolicy
from training.networks import Inputs, Network, calling
from training.networks.distribution import MaskedCategorical


class MaskedPolicy(BasePolicy):
    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        blueprint: Blueprint,
        learn_race: bool,
        network: Network | None = None,
    ) -> None:
        super().__init__(observation_space, action_space)
        self.blueprint, self.learn_race = blueprint, learn_race
        self.network = blueprint.build() if network is None else network
        self.optimizer = torch.optim.Adam(self.parameters(), eps=1e-5, fused=True)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        names = ("observation_space", "action_space", "blueprint", "learn_race")
        return {name: getattr(self, name) for name in names}

    def _predict(self, observation: Any, deterministic: bool = False) -> torch.Tensor:
        """Without masks any action may come out, as from `MaskablePPO`."""
        return torch.as_tensor(
            self.predict(observation.cpu().numpy(), None, None, deterministic)[0]
        )

    def predict(
        self,
        observation: Any,
        state: tuple[np.ndarray, ...] | None = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
        history: np.ndarray | None = None,
        seats: np.ndarray | None = None,
        history_total: np.ndarray | None = None,
    ) -> tuple[np.ndarray, tuple[np.ndarray, ...] | None]:
        """The last three are a step's, for a network that reads events."""
        self.set_training_mode(False)
        rows, many = self.obs_to_tensor(observation)
        count, size = len(rows), int(self.action_space.n)  # type: ignore[attr-defined]
        masks = np.ones((count, size)) if action_masks is None else action_masks
        if self.network.history and any(x is None for x in (history, seats, history_total)):
            raise calling.fault(
                self.network, "reads events. Give predict() history, seats and history_total."
            )
        choices = Choices(
            np.reshape(observation, (count, -1)),
            np.reshape(masks, (count, size)),
            np.arange(count),
            np.zeros(count, bool) if episode_start is None else np.ravel(episode_start) != 0,
            seats,  # type: ignore[arg-type]
            history,
            history_total,
        )
        player = NetworkPolicy(self.network, self.blueprint.name, 1, self.learn_race)
        player.states = player.states if state is None else state[0].copy()
        chances = torch.as_tensor(player.probabilities(choices))
        chosen = (chances.argmax(1) if deterministic else chances.multinomial(1)[:, 0]).numpy()
        return chosen if many else chosen.squeeze(0), (
            player.states,
        ) if player.states.size else None


def try_out(network: Network, step: Step, hands: np.ndarray) -> None:
    """Call every method once, so that a fault stops the run before anything is written."""
    arrays, device = (
        calling.prepared(network, step, np.arange(len(hands))),
        calling.device_of(network),
    )
    if network.state_size:
        arrays["state"] = np.zeros((len(hands), network.state_size), np.float32)
    choices = Inputs(arrays, device)
    out = calling.outputs(network.eval(), choices)
    policy = MaskedCategorical(out.logits, choices.action_mask)
    if not policy.is_finite():
        raise calling.not_finite(network, "the logits of legal actions")
    results = {"logits": policy.logits, "values": out.values}
    if network.state_size:
        calling.outputs(network, choices, [len(hands)])
    if network.reads_hands:
        targets = {"hands": hands.astype(np.float32), "actions": arrays["action_mask"].argmax(1)}
        given = Inputs(targets | {"returns": torch.ones_like(out.values)}, device)
        if (privileged := calling.privileged_values(network, choices, given.hands)) is not None:
            results["privileged values"] = privileged
        for name, loss in calling.side_losses(network, choices, given).items():
            # One that reads the state, or rare decisions, may have nothing to learn from just yet.
            if not (loss.requires_grad or network.state_size or loss == 0):
                results[f"side loss {name!r}"] = loss
    calling.check_gradients(network, results)
