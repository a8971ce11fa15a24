"""`mlp`: a feed-forward network on the raw observation. Copy this file to start your own."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from spoons_env import LAYOUT, actions
from training.networks import Inputs, Network

SUIT = int(LAYOUT["hand"].indices[1, 0])  # the observation begins with four like blocks this long
REST = sum(part.indices.size for part in LAYOUT.values()) - 4 * SUIT


class MLP(Network):
    """The four suits share their weights, so that what is learned of one holds for all."""

    defaults: ClassVar[dict[str, Any]] = {
        "optimizer": "adam",
        "rollout": 8192,
        "minibatch": 1024,
        "final_entropy": 0.01,
    }

    def __init__(self, width: int = 128, suit_width: int = 48) -> None:
        super().__init__()
        self.suit_in = nn.Linear(SUIT, suit_width)
        self.table_in = nn.Linear(REST + suit_width, width)
        self.trunk = nn.Linear(width, width)
        self.context = nn.Linear(width, suit_width)
        self.suit_out = nn.Linear(suit_width, 2 * 13 + 1)  # play or show each rank; name the suit
        self.rest_out = nn.Linear(width, 1 + actions.NUM_ACTIONS - actions.seat(0))
        self.value = nn.Linear(width, 1)
        with torch.no_grad():  # holding back is seldom right, so begin by seldom trying it
            self.suit_out.bias[13:26] = self.rest_out.bias[0] = -3

    def encode(self, choices: Inputs) -> tuple[Tensor, Tensor]:
        """The position as a whole, and each suit."""
        suits, rest = choices.observation.split([4 * SUIT, REST], dim=1)
        suits = self.suit_in(suits.reshape(-1, 4, SUIT).contiguous()).relu_()
        # In two parts, which spares working out a gradient for the observation.
        for_rest, for_suits = self.table_in.weight.split([REST, suits.shape[2]], dim=1)
        hidden = torch.addmm(self.table_in.bias, rest, for_rest.T)
        hidden = torch.addmm(hidden, suits.sum(1), for_suits.T).relu_()
        return hidden + self.trunk(hidden).relu_(), suits

    def heads(self, hidden: Tensor, suits: Tensor) -> tuple[Tensor, Tensor]:
        by_suit = self.suit_out((suits + self.context(hidden)[:, None]).relu_())
        by_suit, rest = by_suit.transpose(1, 2).flatten(1), self.rest_out(hidden)
        cards, name_suit = by_suit.split([actions.DRAW, 4], dim=1)  # a card is rank * 4 + suit
        draw, others = rest.split([1, rest.shape[1] - 1], dim=1)
        return torch.cat([cards, draw, name_suit, others], 1), self.value(hidden)[:, 0]

    def forward(self, choices: Inputs) -> tuple[Tensor, ...]:
        return self.heads(*self.encode(choices))
