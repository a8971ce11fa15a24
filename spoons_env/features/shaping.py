"""The shaped reward: how much a round changed each seat's estimated chance to win the match.

It is divided by the round's stakes, so that early and late rounds weigh alike.
"""

from spoons_env._compile import compiled, inlined, kernel, short_kernel
from spoons_env.engine.bits import has, size
from spoons_env.engine.scoring import winners
from spoons_env.engine.state import GAME, OVER, Array, Public, players
from spoons_env.features.standings import (
    FITTED,
    TARGET,
    log_odds,
    luck_to_come,
    series_exp,
    stakes_of,
)

POINTS_A_ROUND = 35
"""Under `max_rounds`, each round after the next leaves as much luck as this many points to go."""
_PARTS_OF_A_SLOW_LOSS = 64


@inlined
def _odds(score: int, lowest: int, luck: float) -> float:
    return series_exp(log_odds((score - lowest) / luck, FITTED))


@compiled
def _standings(public: Public, scores: Array, round_number: int) -> tuple[int, float, float]:
    """Return the lowest total, the luck to come and the sum of the odds, before that round."""
    rules, lowest, highest = public["rules"], scores[0], scores[0]
    for seat in range(players(public)):
        lowest, highest = min(lowest, scores[seat]), max(highest, scores[seat])
    to_go = rules["target_score"] - highest
    if rules["max_rounds"]:
        to_go = min(to_go, POINTS_A_ROUND * (rules["max_rounds"] - round_number - 1))
    luck, odds = luck_to_come(TARGET - to_go, players(public), FITTED), 0.0
    for seat in range(players(public)):
        odds += _odds(scores[seat], lowest, luck)
    return lowest, luck, odds


@compiled
def write_shaped_rewards(public: Public, before: Array, round_before: int, rewards: Array) -> None:
    """Reward each seat for the change from the totals `before` to those now.

    No move can change its own round's stakes, so dividing by them favours no other policy.
    """
    lowest, luck, odds = _standings(public, before, round_before)
    lowest_now, luck_now, odds_now = _standings(public, public["scores"], public["round"])
    won = winners(public)
    for seat in range(players(public)):
        chance = _odds(before[seat], lowest, luck) / odds
        if won:
            later = has(won, seat) / size(won)
        else:
            later = _odds(public["scores"][seat], lowest_now, luck_now) / odds_now
        rewards[seat] = (later - chance) / stakes_of(chance, luck)


@short_kernel
def shape_last_round(raw: Array, before: Array, rewards: Array) -> None:
    public = raw.view(GAME)[0]["public"]
    write_shaped_rewards(public, before, public["round"] - (public["phase"] != OVER), rewards)


@kernel
def shape_forfeit(raw: Array, before: Array, round_before: int, seat: int, rewards: Array) -> None:
    """Write the rewards for a match that `seat` has forfeited.

    Stakes shrink with the chance to win, so losing it over many rounds costs more than losing it
    in one. The forfeit costs as much as the slowest such loss.
    """
    public = raw.view(GAME)[0]["public"]
    write_shaped_rewards(public, before, round_before, rewards)
    if round_before + 1 == public["rules"]["max_rounds"]:
        return
    lowest, luck, odds = _standings(public, before, round_before)
    part = _odds(before[seat], lowest, luck) / odds / _PARTS_OF_A_SLOW_LOSS
    slow_loss = 0.0
    for parts_left in range(_PARTS_OF_A_SLOW_LOSS):
        slow_loss -= part / stakes_of(part * parts_left, luck)
    rewards[seat] = min(rewards[seat], slow_loss)
