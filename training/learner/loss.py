"""PPO's loss on one minibatch."""

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from spoons_env import Phase
from training.learner.rollout import NONE, Minibatch
from training.networks import Inputs, Network, calling
from training.networks.distribution import Categorical

_RACE, _CALL = list(Phase).index(Phase.SPOONS), list(Phase).index(Phase.CALL)
_ILLEGAL = -1e8  # finite, so that its chance times its log is 0


class Targets(Inputs):
    """What a network's losses are given besides the choices."""

    def clipped_surrogate(self) -> Tensor:
        ratio = (self.log_probabilities - self.old_log_probabilities).exp()
        clipped = ratio.clamp(1 - self.clip_range, 1 + self.clip_range)
        return -torch.min(ratio * self.advantages, clipped * self.advantages).mean()


def _with_unrolled_states(choices: Inputs, states: Tensor, sizes: list[int]) -> Inputs:
    """Give each decision the state that its predecessor has just returned, with its gradient."""
    steps = zip(states.split(sizes), sizes[1:], strict=False)
    before = [choices.state[: sizes[0]], *(step[:size] for step, size in steps)]
    return choices._with(state=torch.cat(before))


def losses_of(
    network: Network,
    batch: Minibatch,
    clip_range: float,
    imitates: bool,
    whole: Tensor | None = None,
) -> tuple[dict[str, Tensor], dict[str, Tensor]]:
    """Each term of the loss before its weight, and some measures of the step.

    If the batch is a share of a minibatch, `whole` has all of that one's advantages.
    """
    choices, stored, sizes = batch
    mask = choices.action_mask
    choices = choices._with(action_mask=mask.clone())  # which the network may edit
    logits, values, states = calling.outputs(network, choices, sizes)
    if states is not None and sizes is not None:
        choices = _with_unrolled_states(choices, states, sizes)
    policy, advantages = Categorical(logits, mask), stored.advantages
    whole = advantages if whole is None else whole
    targets = Targets(
        {
            "actions": stored.actions,
            "returns": stored.returns,
            "advantages": (advantages - whole.mean()) / (whole.std() + 1e-8),
            "old_log_probabilities": stored.log_probabilities,
            "log_probabilities": policy.log_probability(stored.actions),
            "values": values,
            "clip_range": values.new_full((), clip_range),
        }
    )
    if network.reads_hands or type(network).policy_loss is not Network.policy_loss:
        targets.logits = logits.masked_fill(~mask, _ILLEGAL)  # type: ignore[attr-defined]
    if network.reads_hands:
        targets.hands = stored.hands.float()  # type: ignore[attr-defined]
        targets.opponents = stored.opponents  # type: ignore[attr-defined]

    entropy, racing = policy.entropy(), stored.phases == _RACE
    losses = {
        "policy_gradient": calling.policy_loss(network, choices, targets),
        "value": mse_loss(values, stored.returns),
        "entropy": -(entropy * ~racing).mean(),
        "race_entropy": -(entropy * racing).mean(),
    }
    if imitates:
        was_taught = stored.teacher_actions != NONE
        surprise = -policy.log_probability(stored.teacher_actions) * was_taught
        losses["imitation"] = (surprise * (stored.phases != _CALL)).mean()
        losses["call_imitation"] = (surprise * (stored.phases == _CALL)).mean()
    if network.reads_hands:
        privileged = calling.privileged_values(network, choices, targets.hands)
        if privileged is not None:
            losses["privileged_value"] = mse_loss(privileged, stored.returns)
        for name, loss in calling.side_losses(network, choices, targets).items():
            losses[f"side_{name}"] = loss

    with torch.no_grad():
        log_ratio = targets.log_probabilities - stored.log_probabilities
        measures = {
            "policy_entropy": entropy.mean(),
            "approx_kl": (log_ratio.expm1() - log_ratio).mean(),
            "clip_fraction": (log_ratio.expm1().abs() > clip_range).float().mean(),
        }
    return losses, measures
