"""A player's costliest moves. The table's review and the replay page both find them here."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from spoons_env import Game, View, actions, grading
from spoons_env.render import Mistake
from training._common.progress import Bar

_MOST_IN_A_ROUND = 3
_LEAST_COST = 0.001
_SECOND_SAMPLES = 2048
_SUSPECT_ERRORS, _SURE_ERRORS = 1.5, 3
_LOST = 0.5  # of the fair share
_WON = 0.85


class Move(NamedTuple):
    number: int
    """Its place in the record, from 0."""
    view: View
    round_view: View
    action: int

    @classmethod
    def at(cls, number: int, position: Game, seat: int, action: int) -> "Move":
        return cls(number, position.view(seat), position.round_view(seat), action)


def _is_decided(move: Move) -> bool:
    """Whether the match is so nearly lost or won that no move could change much in it."""
    grades = grading.grade(move.view, move.number)
    chance = grades.values[grades.best]
    return not _LOST / move.view.rules.num_players < chance < _WON


def _mistake(move: Move, of: str) -> Mistake | None:
    """The best of several noisy values is flattered, so it is measured again on other deals."""
    view, made = move.round_view if of == "round" else move.view, move.action
    first = grading.grade(view, 2 * move.number)
    better = first.best
    if first.values[better] - first.values[made] <= _SUSPECT_ERRORS * first.error(better, made):
        return None
    second = grading.grade(view, 2 * move.number + 1, samples=_SECOND_SAMPLES)
    cost = float(second.values[better] - second.values[made])
    is_clear = cost > max(_SURE_ERRORS * second.error(better, made), _LEAST_COST)
    return Mistake(better, cost, of) if is_clear else None


def costliest(moves: Iterable[Move]) -> list[tuple[Move, Mistake]]:
    """The worst of one seat's moves in one round, worst first. It reads only that seat's views.

    They are measured by the match, or by the round if the match is as good as decided.
    """
    choices = [m for m in moves if len(m.view.legal_actions) > 1 and grading.applies(m.view)]
    if not choices:
        return []
    of = "round" if _is_decided(choices[0]) else "match"
    found = [(move, mistake) for move in choices if (mistake := _mistake(move, of))]
    return sorted(found, key=lambda pair: -pair[1].cost)[:_MOST_IN_A_ROUND]


def mistakes(record: Mapping[str, Any], seats: Collection[int]) -> dict[int, Mistake]:
    """Those seats' costliest moves in each round, by the number of the move."""
    record = Game.replay(record).record()  # with every key and move in its usual form
    rounds = defaultdict(list)
    moves = zip(Game.positions(record), record["actions"], strict=False)
    for number, (position, (seat, words)) in enumerate(moves):
        if seat in seats:
            move = Move.at(number, position, seat, actions.parse(words))
            rounds[seat, move.view.round].append(move)
    found: dict[int, Mistake] = {}
    with Bar("Reviewing") as bar:
        for own in rounds.values():
            found |= {move.number: mistake for move, mistake in costliest(own)}
            bar.advance(1 / len(rounds))
    return found
