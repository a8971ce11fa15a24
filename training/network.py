"""The policy network. Its weights are shared across suits, and optionally across players."""

from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from spoons_env import actions
from spoons_env._checks import flag, whole
from training import features
from training.features import PLAYER, SEATS, SECRET, SUIT, TABLE

MAX_WIDTH = 2048
MAX_DEPTH = 8
_PLAYER_WIDTH = 32
_CRITIC_WIDTH = 64
_ILLEGAL = -1e8


@dataclass(frozen=True)
class NetworkSpec:
    width: int
    depth: int
    suit_width: int
    share_players: bool
    hidden_critic: bool
    beliefs: bool

    def __post_init__(self) -> None:
        whole("width", self.width, 1, MAX_WIDTH)
        whole("depth", self.depth, 1, MAX_DEPTH)
        whole("suit_width", self.suit_width, 1, MAX_WIDTH)
        for name in ("share_players", "hidden_critic", "beliefs"):
            flag(name, getattr(self, name))


class Thought(NamedTuple):
    """What the actor worked out, which the other heads reuse."""

    log_probabilities: Tensor
    trunk: Tensor
    suits: Tensor


def _layer(inputs: int, outputs: int, gain: float = 1.4) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


class Network(nn.Module):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__()
        self.spec = spec
        width, suit_width = spec.width, spec.suit_width
        self.suit_in = _layer(SUIT, suit_width)
        players = _PLAYER_WIDTH if spec.share_players else SEATS * PLAYER
        self.trunk_in = _layer(2 * suit_width + players + TABLE, width, 1.0)
        self.trunk = nn.ModuleList(_layer(width, width, 0.7) for _ in range(spec.depth - 1))
        self.suit_context = _layer(width, suit_width, 0.7)
        self.suit_out = _layer(suit_width, 27, 0.01)  # 13 plays, 13 shows, naming the suit
        self.rest_out = _layer(width, 13 + actions.NUM_ACTIONS - actions.FIRST_SEAT + 1, 0.01)
        if spec.share_players:
            self.player_in = _layer(PLAYER, _PLAYER_WIDTH)
            self.player_context = _layer(width, _PLAYER_WIDTH, 0.7)
            self.player_out = _layer(_PLAYER_WIDTH, 1, 0.01)
        self.critic_in = _layer(width, _CRITIC_WIDTH)
        self.critic_out = _layer(_CRITIC_WIDTH, 1, 0.1)
        if spec.hidden_critic:
            self.secret_in = _layer(SEATS * SECRET, _CRITIC_WIDTH, 1.0)
        if spec.beliefs:
            self.belief_out = _layer(suit_width, 26, 0.01)
            nn.init.constant_(self.belief_out.bias, -2.3)
        with torch.no_grad():  # holding back is seldom right, so begin by seldom trying it
            self.suit_out.bias[13:26] = -3
            self.rest_out.bias[13] = -1

    def forward(self, public: Tensor, mask: Tensor) -> Thought:
        """The actor, which is handed nothing hidden."""
        rows = len(public)
        suits, players, table = public.split(list(features.SIZES), dim=1)
        suits = suits.reshape(rows, 4, SUIT)
        by_suit = self.suit_in(suits).relu_()
        in_force = (by_suit * suits[:, :, features.IN_FORCE, None]).sum(1)
        if self.spec.share_players:
            players = players.reshape(rows, SEATS, PLAYER)
            by_player = self.player_in(players).relu_()
            players = (by_player * players[:, :, :1]).sum(1) * 0.25
        trunk = self.trunk_in(torch.cat([by_suit.sum(1) * 0.25, in_force, players, table], 1))
        trunk = trunk.relu_()
        for layer in self.trunk:
            trunk = trunk + layer(trunk).relu_()

        by_suit = (by_suit + self.suit_context(trunk)[:, None]).relu_()
        plays, shows, naming = self.suit_out(by_suit).transpose(1, 2).split([13, 13, 1], dim=1)
        ranks, draw, seats, rest = self.rest_out(trunk).split([13, 1, SEATS, 14], dim=1)
        if self.spec.share_players:
            by_player = (by_player + self.player_context(trunk)[:, None]).relu_()
            seats = seats + self.player_out(by_player)[:, :, 0]
        plays = plays + ranks[:, :, None]
        logits = torch.cat([plays.flatten(1), shows.flatten(1), draw, naming[:, 0], seats, rest], 1)
        logits = logits.float() + (1 - mask.float()) * _ILLEGAL
        return Thought(logits.log_softmax(1), trunk, by_suit)

    def value(self, thought: Thought, hidden: Tensor) -> Tensor:
        inner = self.critic_in(thought.trunk)
        if self.spec.hidden_critic:
            inner = inner + self.secret_in(hidden[:, : SEATS * SECRET])
        return self.critic_out(inner.relu_())[:, 0].float()

    def belief_loss(self, thought: Thought, hidden: Tensor) -> Tensor:
        guesses = self.belief_out(thought.suits).flatten(1).float()
        truth = hidden[:, SEATS * SECRET :].float()
        return nn.functional.binary_cross_entropy_with_logits(guesses, truth)


def with_weights(spec: NetworkSpec, weights: dict[str, Tensor]) -> Network:
    """A network that owns a copy of these weights. Torch's random state is left alone."""
    with torch.device("meta"):
        network = Network(spec)
    network.load_state_dict({name: w.detach().clone() for name, w in weights.items()}, assign=True)
    return network
