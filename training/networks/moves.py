"""`moves`: scores each legal move from hand-made features of what the move leaves."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from spoons_env import LAYOUT, actions, features
from spoons_env.bots import CompiledNetwork
from training.networks import Inputs, Network
from training.networks.inputs import SPOONS

_SEATS = len(LAYOUT["present"].indices)
_LEAST_PART_WIDTH = 24
_ROUND_ROWS = 256
_MOVE_GAIN = 3.0  # so that the moves' scores learn faster than the terms


def _size(table: Mapping[str, Any], prefix: str = "") -> int:
    return sum(part.indices.size for name, part in table.items() if name.startswith(prefix))


_SUITS, _PLAYERS = _size(features.POSITION, "suits."), _size(features.POSITION, "players.")
_TABLE = _size(features.POSITION) - _SUITS - _PLAYERS

# An action's logit is its move's score plus a term. Cards have a term for each rank, played or
# shown, and the suits share one, so that no suit is treated differently.
_KINDS = np.arange(actions.NUM_ACTIONS)
_KINDS[: actions.DRAW] -= _KINDS[: actions.DRAW] % 4
_KINDS[actions.suit(0) : actions.seat(0)] = actions.suit(0)
_TERM_OF = np.unique(_KINDS, return_inverse=True)[1]
_EVENTS = 128  # more seldom pass between two of a seat's decisions


def _layer(inputs: int, outputs: int, gain: float = 1.4, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.orthogonal_(layer.weight, gain)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def _summed_over_seats(encoder: nn.Linear, by_seat: Tensor) -> Tensor:
    """A seat's first feature is 1 if it is taken. With no bias, an empty one adds nothing."""
    taken = int(by_seat[:, :, 0].sum(0).count_nonzero())
    return encoder(by_seat[:, :taken].contiguous()).relu().sum(1)


class Moves(Network):
    """With `memory` its features come from notes on the rivals' likely cards and spoons."""

    blind_to = CompiledNetwork.blind_to
    defaults: ClassVar[dict[str, Any]] = {
        "teacher": "expert",
        "imitation_share": 0.05,
        "num_envs": 4096,
        "rollout": 32_768,
        "learning_rate": 0.004,
        "gae_lambda": 0.5,
    }
    term_of: Tensor

    def __init__(
        self,
        width: Annotated[int, (1, 2048)] = 96,
        depth: Annotated[int, (1, 8)] = 2,
        head_width: Annotated[int, (2, 2048)] = 64,
        memory: bool = False,
    ) -> None:
        super().__init__()
        self.register_buffer("term_of", torch.tensor(_TERM_OF), persistent=False)
        if memory:
            self.history, self.notes_size = _EVENTS, features.NOTES_SIZE
            self.term_of[SPOONS] = int(_TERM_OF[SPOONS.start])  # a favourite could be exploited
        head = head_width
        part = max(width // 4, _LEAST_PART_WIDTH)  # the width for a suit or a player
        move_size = _size(features.RECALLED_MOVE if memory else features.MOVE)
        self.suit_in = _layer(_SUITS // 4, part, 0.7)
        self.table_in = _layer(_TABLE + part + self._add_player_layer(part), width, 1)
        self.trunk = nn.ModuleList(_layer(width, width, 0.7) for _ in range(depth - 1))
        self.move_in = _layer(move_size, head, bias=False)
        self.move_context = _layer(width, head, 0.5)
        self.move_mix = _layer(head, head // 2)
        self.move_weights = _layer(width, head // 2, 0.01)
        nn.init.normal_(self.move_weights.bias, 0, 0.02)
        self.terms_out = _layer(width, int(_TERM_OF[-1]) + 1, 0.01)
        self.critic_in = _layer(width, head, 1.0)
        self.critic_mix = _layer(head, head // 2)
        self.critic_out = _layer(head // 2, 1, 0.1)
        with torch.no_grad():  # holding back is seldom right, so begin by seldom trying it
            self.terms_out.bias[_TERM_OF[actions.show(0) : actions.DRAW + 1]] = -3

    def _add_player_layer(self, width: int) -> int:
        """Returns the width of what `_encode_players` gives."""
        self.player_in = _layer(_PLAYERS // _SEATS, width, 0.7, bias=False)
        return width

    def _encode_players(self, players: Tensor) -> Tensor:
        return _summed_over_seats(self.player_in, players.unflatten(1, (_SEATS, -1)))

    def _load_from_state_dict(self, weights: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        """Weights trained without a memory fit too, and begin by ignoring the added features."""
        if (own := weights.get(name := f"{prefix}move_in.weight")) is not None and self.notes_size:
            missing = self.move_in.in_features - _size(features.MOVE)
            if own.shape[1:] == (_size(features.MOVE),):
                weights[name] = nn.functional.pad(own, (0, missing))
        super()._load_from_state_dict(weights, prefix, *rest)

    def prepare(self, choices: Inputs) -> dict[str, Any]:
        observation = choices.observation.numpy()
        if self.notes_size:
            found = features.recall(choices, choices.notes.numpy())
            unkept = {"history": choices.history[:, :0]}
        else:
            found = features.describe(observation, choices.action_mask.numpy().view(np.int8))
            unkept = {}
        return unkept | {
            "observation": observation if self.reads_hands else observation[:, :0],  # not kept
            "positions": found.positions,
            "moves": (found.moves, found.move_counts),
            "legal": (np.column_stack([found.actions, found.move_of]), found.action_counts),
        }

    def _encode(self, choices: Inputs) -> tuple[Tensor, Tensor]:
        table, suits, players = choices.positions.split([_TABLE, _SUITS, _PLAYERS], dim=1)
        by_suit = self.suit_in(suits.unflatten(1, (4, -1)).contiguous()).relu()
        players = self._encode_players(players)
        trunk = self.table_in(torch.cat([table, by_suit.sum(1), players], 1)).relu_()
        for layer in self.trunk:
            trunk = trunk + layer(trunk).relu_()
        return trunk, by_suit

    def _value_head(self, inner: Tensor) -> Tensor:
        return self.critic_out(self.critic_mix(inner.relu_()).relu_())[:, 0]

    def forward(self, choices: Inputs) -> tuple[Tensor, Tensor]:
        trunk, _ = self._encode(choices)
        (moves, move_counts), (legal, legal_counts) = choices.moves, choices.legal
        owners = torch.repeat_interleave(move_counts, output_size=len(moves))
        if torch.is_autocast_enabled("cpu"):  # where each new count of rows costs a compilation
            spare = -len(moves) % _ROUND_ROWS
            moves = nn.functional.pad(moves, (0, 0, 0, spare))
            owners = nn.functional.pad(owners, (0, spare))
        moves = self.move_in(moves).add_(self.move_context(trunk).index_select(0, owners)).relu_()
        # The position sets the last layer's weights: whether a move is good hangs on the scores.
        weights = _MOVE_GAIN * self.move_weights(trunk)
        scores = (self.move_mix(moves).relu_() * weights.index_select(0, owners)).sum(1)

        rows = torch.repeat_interleave(legal_counts, output_size=len(legal))
        (action, move), terms = legal.unbind(1), self.terms_out(trunk)
        move = move + (move_counts.cumsum(0) - move_counts).gather(0, rows)
        term = rows * terms.shape[1] + self.term_of.gather(0, action)
        listed = scores.gather(0, move) + terms.flatten().gather(0, term)
        logits = listed.new_zeros(choices.action_mask.numel())
        logits.scatter_add_(0, rows * actions.NUM_ACTIONS + action, listed)
        return logits.view(choices.action_mask.shape), self._value_head(self.critic_in(trunk))

    def _is_built_in(self) -> bool:
        return type(self) is Moves

    def frozen(self) -> Callable[[Inputs], tuple[Tensor, ...]]:
        """On the CPU, compiled code is three times as fast. It cannot know a subclass's layers."""
        if not self._is_built_in() or not self.term_of.is_cpu:
            return self
        weights = {name: tensor.numpy() for name, tensor in self.state_dict().items()}
        if not all(np.isfinite(each).all() for each in weights.values()):
            return self  # whose results tell the user so
        compiled = CompiledNetwork(weights)

        def forward(choices: Inputs) -> tuple[Tensor, ...]:
            (moves, move_counts), (legal, legal_counts) = choices.moves, choices.legal
            action, move_of = legal.unbind(1)
            described = choices.positions, action, legal_counts, moves, move_counts, move_of
            return tuple(map(torch.from_numpy, compiled.outputs([x.numpy() for x in described])))

        return forward
