"""What the two games share."""

import functools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyspiel

from spoons_env.engine import entry
from spoons_env.engine.scoring import REWARDS
from spoons_env.events import Event


def game_type(name: str, players: range, parameters: Mapping[str, Any], has_tensor: bool) -> Any:
    return pyspiel.GameType(
        short_name=name,
        long_name=name.removeprefix("python_").replace("_", " ").title(),
        dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
        chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
        information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
        utility=pyspiel.GameType.Utility.ZERO_SUM,
        reward_model=pyspiel.GameType.RewardModel.TERMINAL,
        max_num_players=max(players),
        min_num_players=min(players),
        provides_information_state_string=True,
        provides_information_state_tensor=has_tensor,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=parameters,
    )


def events_key(events: Iterable[Event]) -> str:
    return "".join(f"{e.actor}:{e.kind.name}:{e.value}:{e.count} " for e in events)


def win_rewards(state: np.ndarray, seats: int) -> list[float]:
    """Collect the `win` reward of a match that is over, which empties the state's tally."""
    rewards, unused = np.zeros(seats), np.zeros(seats, np.int32)
    entry.collect(state, REWARDS.index("win"), rewards, unused, unused)
    return rewards.tolist()


class SpielGame(pyspiel.Game):
    def __reduce__(self) -> tuple[Any, ...]:
        """The library's own would leave out the Python attributes."""
        return type(self), (self.get_parameters(),)

    def observer(self, recalls: bool) -> Any:
        raise NotImplementedError

    def make_py_observer(self, iig_obs_type: Any = None, params: Any = None) -> Any:
        """One seat's observation or information state, or None for any other kind."""
        if params:
            raise ValueError(f"The observers of Spoons take no parameters, and so not {params}.")
        if not iig_obs_type:
            return self.observer(recalls=False)
        one_seat = iig_obs_type.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        is_offered = iig_obs_type.public_info and one_seat
        return self.observer(iig_obs_type.perfect_recall) if is_offered else None


def _refusing_our_states(step: Any) -> Any:
    @functools.wraps(step)
    def guarded(bot: Any, state: Any) -> Any:
        if isinstance(state.get_game(), SpielGame):
            raise ValueError(
                f"pyspiel.{type(bot).__name__} cannot play a game that is written in Python. "
                "Use the one in open_spiel.python.algorithms."
            )
        return step(bot, state)

    return guarded


# These call a Python game without the interpreter's lock, which crashes the process.
for _bot in (pyspiel.ISMCTSBot, pyspiel.MCTSBot):
    _bot.step = _refusing_our_states(_bot.step)
