"""One gradient step of PPO."""

import math
from collections.abc import Mapping

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from spoons_env import Phase
from training.learner.rollout import Minibatch
from training.networks import Inputs, Network, calling
from training.networks.distribution import MaskedCategorical

MAX_GRADIENT_NORM = 0.5
_RACE, _CALL = list(Phase).index(Phase.SPOONS), list(Phase).index(Phase.CALL)


def with_unrolled_states(batch: Minibatch, states: Tensor) -> Inputs:
    """Each decision with the state that its predecessor gave just now, which has a gradient."""
    assert batch.sizes is not None
    steps = zip(states.split(batch.sizes), batch.sizes[1:], strict=False)
    before = [batch.choices.state[: batch.sizes[0]], *(step[:size] for step, size in steps)]
    return batch.choices._with(state=torch.cat(before))


def losses_of(
    network: Network, batch: Minibatch, clip_range: float
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Each term of the loss before its weight, and some measures of the step."""
    logits, values, states = calling.outputs(network, batch.choices, batch.sizes)
    policy = MaskedCategorical(logits, batch.choices.action_mask)
    if not policy.is_finite():
        raise calling.not_finite(network, "the logits of legal actions")
    if not (logits.requires_grad and values.requires_grad):
        calling.check_gradients(network, {"logits": logits, "values": values})

    advantages = batch.advantages
    if len(advantages) > 1:
        advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    log_ratio = policy.log_probability(batch.actions) - batch.log_probabilities
    ratio = log_ratio.exp()
    clipped = ratio.clamp(1 - clip_range, 1 + clip_range)
    entropy, racing = policy.entropy(), batch.phases == _RACE
    losses = {
        "policy_gradient": -torch.min(ratio * advantages, clipped * advantages).mean(),
        "value": mse_loss(values, batch.returns),
        "entropy": -(entropy * ~racing).mean(),
        "race_entropy": -(entropy * racing).mean(),
    }

    if batch.taught is not None:
        surprise, calling_a_card = -policy.log_probability(batch.taught), batch.phases == _CALL
        losses["imitation"] = (surprise * ~calling_a_card).mean()
        losses["call_imitation"] = (surprise * calling_a_card).mean()

    if batch.hands is not None:
        choices = batch.choices if states is None else with_unrolled_states(batch, states)
        if (privileged := calling.privileged_values(network, choices, batch.hands)) is not None:
            losses["privileged_value"] = mse_loss(privileged, batch.returns)
        targets = Inputs({"hands": batch.hands, "actions": batch.actions, "returns": batch.returns})
        for name, loss in calling.side_losses(network, choices, targets).items():
            losses[f"side_{name}"] = loss

    with torch.no_grad():
        measures = {
            "policy_entropy": entropy.mean(),
            "approx_kl": (ratio - 1 - log_ratio).mean(),
            "clip_fraction": ((ratio - 1).abs() > clip_range).float().mean(),
        }
    return losses, measures


def gradient_step(
    network: Network,
    optimizer: torch.optim.Optimizer,
    batch: Minibatch,
    weights: Mapping[str, float],
    clip_range: float,
) -> dict[str, float]:
    """A loss that `weights` leaves out has the weight 1. Returns what there is to log."""
    losses, measures = losses_of(network, batch, clip_range)
    total = sum(weight * loss for k, loss in losses.items() if (weight := weights.get(k, 1)))
    assert isinstance(total, Tensor)
    optimizer.zero_grad()
    try:
        total.backward()
    except RuntimeError as error:
        raise calling.fault(network, f"cannot be differentiated: {error}") from None
    norm = torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
    if not math.isfinite(norm):
        raise calling.not_finite(network, "its gradient")
    optimizer.step()
    logged = {f"{name}_loss": loss for name, loss in losses.items()} | measures
    logged |= {"loss": total, "gradient_norm": norm}
    return dict(zip(logged, torch.stack(list(logged.values())).tolist(), strict=True))
