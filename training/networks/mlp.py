"""`mlp`: a feed-forward network on the raw observation. Copy this file to start your own."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from spoons_env import LAYOUT, NUM_ACTIONS, OBSERVATION_SIZE, actions, cards
from training.networks import Inputs, Network

SUITS, RANKS = len(cards.SUITS), len(cards.RANKS)
SUIT = int(LAYOUT["hand"].indices[1, 0])  # the observation begins with four like blocks this long
REST = OBSERVATION_SIZE - SUITS * SUIT
OTHERS = NUM_ACTIONS - actions.seat(0)  # the seats, the spoons and etiquette


class Block(nn.Module):
    """A gated residual layer for each suit, which hears of the others through their mean."""

    def __init__(self, suit_width: int, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(suit_width)
        self.own = nn.Linear(suit_width, 2 * width)
        self.across = nn.Linear(suit_width, 2 * width, bias=False)
        self.down = nn.Linear(width, suit_width)

    def forward(self, suits: Tensor) -> Tensor:
        normed = self.norm(suits)
        gate, value = (self.own(normed) + self.across(normed.mean(1, keepdim=True))).chunk(2, 2)
        return suits + self.down(nn.functional.silu(gate) * value)


class MLP(Network):
    """The four suits share their weights, so that what is learned of one holds for all."""

    defaults: ClassVar = {"num_envs": 1024, "minibatch": 2048, "learning_rate": 0.003}

    def __init__(self, width: int = 64, suit_width: int = 48, depth: int = 1) -> None:
        super().__init__()
        self.suit_in, self.rest_in = nn.Linear(SUIT, suit_width), nn.Linear(REST, suit_width)
        blocks = (Block(suit_width, width) for _ in range(depth))
        self.trunk = nn.Sequential(*blocks, nn.LayerNorm(suit_width))
        self.suit_out = nn.Linear(suit_width, 2 * RANKS + 1)  # play or show a rank; name the suit
        self.rest_out = nn.Linear(suit_width, 1 + OTHERS + 1)  # draw; the others; the value
        with torch.no_grad():
            for head in (self.suit_out, self.rest_out):
                head.weight *= 0.05
                head.bias.zero_()
            # Holding back is seldom right, so begin by seldom trying it.
            self.suit_out.bias[RANKS : 2 * RANKS] = self.rest_out.bias[0] = -3

    def embed(self, observation: Tensor) -> Tensor:
        """A vector for each suit, which also has the rest of the position."""
        suits, rest = observation.split([SUITS * SUIT, REST], dim=1)
        return (
            self.suit_in(suits.reshape(-1, SUITS, SUIT).contiguous()) + self.rest_in(rest)[:, None]
        )

    def heads(self, suits: Tensor) -> tuple[Tensor, Tensor]:
        by_suit = self.suit_out(suits).transpose(1, 2).flatten(1)  # a card is rank * 4 + suit
        by_card, name_suit = by_suit.split([actions.DRAW, SUITS], dim=1)
        draw, others, value = self.rest_out(suits.mean(1)).split([1, OTHERS, 1], dim=1)
        return torch.cat([by_card, draw, name_suit, others], 1), value[:, 0]

    def forward(self, choices: Inputs) -> tuple[Tensor, ...]:
        return self.heads(self.trunk(self.embed(choices.observation)))
