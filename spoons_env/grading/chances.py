"""The chance to win the match, as judged at the end of a round."""

from spoons_env._compile import compiled
from spoons_env.engine.bits import has, size
from spoons_env.engine.scoring import winners
from spoons_env.engine.state import SEATS, Array, Public, players, record
from spoons_env.features.shaping import POINTS_A_ROUND
from spoons_env.features.standings import FITTED, TARGET, estimate_chances

STANDINGS = record(("totals", "f8", SEATS), ("chances", "f8", SEATS))


@compiled
def chance_to_win(public: Public, seat: int, raw_standings: Array) -> float:
    """The seat's share of the win, or between rounds the estimate of `features.prospects`."""
    won = winners(public)
    if won:
        return has(won, seat) / size(won)
    standings, rules, count = raw_standings.view(STANDINGS)[0], public["rules"], players(public)
    highest = 0
    for other in range(count):
        highest = max(highest, public["scores"][other])
    to_go = rules["target_score"] - highest
    if rules["max_rounds"]:
        to_go = min(to_go, POINTS_A_ROUND * (rules["max_rounds"] - public["round"] - 1))
    for other in range(count):
        standings["totals"][other] = public["scores"][other] + TARGET - to_go - highest
    estimate_chances(standings["totals"], count, FITTED, standings["chances"])
    return standings["chances"][seat]
