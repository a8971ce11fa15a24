"""A transformer with a token for each card, which scores playing or showing it from that token.

python -m training.ppo --task round --network examples.card_transformer:CardTransformer
"""

import torch
from torch import nn

import training
from spoons_env import NUM_ACTIONS, OBSERVATION_SIZE, actions, cards
from training.networks import TOKEN_SIZE, card_tokens

CARDS, SUITS = len(cards.NAMES), len(cards.SUITS)


class CardTransformer(training.Network):
    def __init__(self, width: int = 32, depth: int = 1, heads: int = 2):
        super().__init__()
        self.card, self.table = nn.Linear(TOKEN_SIZE, width), nn.Linear(OBSERVATION_SIZE, width)
        self.rank = nn.Embedding(len(cards.RANKS), width)  # the suits need no names: all are alike
        layer = nn.TransformerEncoderLayer(
            width, heads, 2 * width, dropout=0, batch_first=True, norm_first=True
        )
        self.body = nn.TransformerEncoder(
            layer, depth, nn.LayerNorm(width), enable_nested_tensor=False
        )
        self.play_or_show = nn.Linear(width, 2)
        self.others, self.value = nn.Linear(width, NUM_ACTIONS - actions.DRAW), nn.Linear(width, 1)

    def forward(self, choices):
        by_card = self.card(card_tokens(choices.observation))
        by_card = by_card + self.rank.weight.repeat_interleave(SUITS, dim=0)
        tokens = self.body(torch.cat([by_card, self.table(choices.observation)[:, None]], dim=1))
        by_card, table = tokens[:, :CARDS], tokens[:, CARDS]
        play, show = self.play_or_show(by_card).unbind(2)
        return torch.cat([play, show, self.others(table)], dim=1), self.value(table)
