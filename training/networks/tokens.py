"""The observation, regrouped by card."""

import itertools
from types import MappingProxyType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from spoons_env import LAYOUT, cards

_RANK, _SUIT = np.divmod(np.arange(len(cards.NAMES)), len(cards.SUITS))


def _at(name: str) -> np.ndarray:
    return LAYOUT[name].indices


_PLACES = {
    **{name: _at(name)[_SUIT, _RANK, None] for name in ("hand", "pile", "shown_by")},
    **{name: _at(name)[_SUIT, None] for name in ("top_suit", "suit_in_force")},
    "top_rank": _at("top_rank")[_RANK, None],
    **{name: _at(name)[_SUIT] for name in ("suit_gap", "last_suit", "shown")},
    "rank_gap": _at("rank_gap").T[_RANK],
}
_INDICES = torch.from_numpy(np.concatenate([*_PLACES.values()], axis=1))
_ENDS = itertools.pairwise(np.cumsum([0, *(each.shape[1] for each in _PLACES.values())]).tolist())

TOKEN = MappingProxyType({name: slice(*ends) for name, ends in zip(_PLACES, _ENDS, strict=True)})
"""The columns of a card's token that hold each slice of `LAYOUT`: one, or one for each player."""
TOKEN_SIZE = _INDICES.shape[1]
"""How many numbers a card's token has."""


def card_tokens(observation: Any) -> Tensor:
    """What the observation says of each card, of its rank and of its suit.

    Args:
        observation: A tensor or an array of shape (n, `OBSERVATION_SIZE`).

    Returns:
        A tensor of shape (n, 52, `TOKEN_SIZE`). Token k is of the card that action k plays.
    """
    observation = torch.as_tensor(observation)
    return observation[..., _INDICES.to(observation.device)]
