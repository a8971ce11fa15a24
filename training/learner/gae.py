"""Generalised advantage estimation, along each seat's own decisions."""

import torch
from torch import Tensor


def gae(
    acts: Tensor, values: Tensor, rewards: Tensor, ended: Tensor, gamma: float, gae_lambda: float
) -> tuple[Tensor, Tensor, Tensor]:
    """One scan back through time.

    `acts` is [T, N, seats], and marks the learner's seat where it decides. `values` is [T, N], for
    those decisions. `rewards`, [T, N, seats], and `ended`, [T, N], came of each step.

    Returns, as [T, N], each decision's advantage; whether it has one, which takes another decision
    of that seat or the episode's end; and its seat's rewards until then, or until now.
    """
    ahead = torch.zeros_like(rewards[0])  # the λ-return of each seat's next decision
    since = torch.zeros_like(rewards[0])  # its rewards until that decision
    known = torch.zeros_like(acts[0])  # whether that decision, or the episode's end, has come
    advantages, complete, earned = (torch.empty_like(x) for x in (rewards, acts, rewards))
    for t in reversed(range(len(acts))):
        end, value = ended[t, :, None], values[t, :, None]
        since = earned[t] = rewards[t] + since * ~end
        ahead, known = ahead * ~end, known | end
        complete[t] = known
        advantages[t] = (since + gamma * ahead - value) * known
        ahead = torch.where(acts[t], value + gae_lambda * advantages[t], ahead)
        since, known = since * ~acts[t], known | acts[t]
    return (advantages * acts).sum(2), (complete & acts).any(2), (earned * acts).sum(2)
