"""Each seat's transitions, against cases worked by hand and against a plain replay."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from helpers import DATA, assert_same

from spoons_env import Batch, Trajectories

FIELDS = ("observation", "action_mask", "action", "reward", "next_observation", "done")


def by_hand(trajectories, *decisions):
    """One game. A decision is a seat, its value, the rewards after it, and whether it ends."""
    step = Batch(1, 0, num_players=3).reset()
    for (seat, value, rewards, done), following in pairwise(decisions):
        now, after = (replace(step, seat=np.array([each])) for each in (seat, following[0]))
        ragged = np.full(seat + 1, value), [seat + 1]
        trajectories.add(
            now, [0], after, rewards=[rewards], done=[done], value=[value], list=ragged
        )


OPENING = (0, 1, [0, 0, 0], False), (1, 10, [2, 0, 0], False), (0, 2, [0, 6, 0], False)
ENDING = (0, 4, [0, 0, 0], False), (1, 20, [-8, 8, 0], True), (2, 0, [0, 0, 0], False)


def test_advantages_follow_each_seats_own_decisions_across_takes():
    trajectories = Trajectories(1)
    by_hand(trajectories, *OPENING, *ENDING[:2])
    first = trajectories.take()  # seat 1's decision and seat 0's last are still open
    assert (first.value.tolist(), first.reward.tolist()) == ([1, 2], [2, 0])
    assert first.advantages(gae_lambda=0.5).tolist() == [2 + 2 - 1 + 0.5 * (4 - 2), 4 - 2]
    with pytest.raises(ValueError, match="whole_episodes"):
        first.returns()
    by_hand(trajectories, *ENDING[1:])
    second = trajectories.take()
    assert (second.seat.tolist(), second.done.tolist()) == ([1, 0, 1], [False, True, True])
    assert second.returns(gamma=0.5).tolist() == [6 + 0.5 * 8, -8, 8]
    assert second.advantages(0.5, 0.5).tolist() == [6 + 10 - 10 + 0.25 * (8 - 20), -12, -12]
    assert_same(second[[2, 1]].list, ([20, 20, 4], [2, 1]))
    assert_same(second.next_list, ([20, 20], [2, 0, 0]))
    assert first.value.tolist() == [1, 2] and len(trajectories.take()) == 0


def test_whole_episodes_wait_for_their_ends_even_through_a_save():
    trajectories, restored, stored = Trajectories(1), Trajectories(1), Trajectories(1)
    by_hand(trajectories, *OPENING, ENDING[0])
    assert len(trajectories) == 1 and len(trajectories.take(whole_episodes=True)) == 0
    restored.restore(trajectories.save())
    stored.restore((DATA / "trajectories-1.npz").read_bytes())
    for each in (trajectories, restored, stored):
        by_hand(each, *ENDING)
        assert each.take(whole_episodes=True).returns().tolist() == [-6, 14, -8, -8, 8]


def replayed(game, moves):
    """Each seat's transitions, from a plain `Game`. Forced moves are not decisions."""
    size, moves = game.rules.num_players, iter(moves)
    chains = [[] for _ in range(size)]
    while not game.is_over:
        view = game.view(game.to_act[0])
        action = view.legal_actions[0]
        if len(view.legal_actions) > 1:
            action = next(moves)
            if chains[view.seat]:
                chains[view.seat][-1]["next_observation"] = view.observation
            seen = {"observation": view.observation, "action_mask": view.action_mask}
            chains[view.seat].append(seen | {"action": action, "reward": 0, "done": False})
        game.apply(view.seat, action)
        points = np.subtract(game.view(0).scores, view.scores)
        for seat, chain in enumerate(chains):
            for last in chain[-1:]:
                last["reward"] += ((points.sum() - points[seat]) / (size - 1) - points[seat]) / 100
    for chain in chains:
        chain[-1] |= {"done": True, "next_observation": np.zeros(532)}
    return chains


@pytest.mark.parametrize("whole_episodes", [False, True])
@pytest.mark.parametrize("restart", [False, True])
def test_transitions_equal_a_plain_replay_of_the_games(whole_episodes, restart):
    rules = {"num_players": [3, 5], "etiquette": True, "max_rounds": 2, "max_turns": 25}
    batch, trajectories = Batch(6, 0, reward="points", restart=restart, **rules), Trajectories(6)
    step, taken = batch.reset(), []
    matches = [[(batch.game(row), [])] for row in range(6)]
    for number in range(700):
        actions = batch.suggest("eager")
        after = batch.step(actions)
        trajectories.add(step, actions, after)
        for row, own in enumerate(matches):
            if step.phase[row] != 10:
                own[-1][1].append(actions[row])
                own += [(batch.game(row), [])] * int(after.done[row])
        step.observation[:], step = -1, after  # what was added is its own
        if number % 37 == 0 or number == 699:
            taken.append(trajectories.take(whole_episodes))
    found = {k: np.concatenate([getattr(t, k) for t in taken]) for k in (*FIELDS, "game", "seat")}
    for row, own in enumerate(matches):
        played = [replayed(*match) for match in own[:-1]]
        assert len(played) > restart
        for seat in range(5):
            expected = [t for chains in played for chain in chains[seat : seat + 1] for t in chain]
            rows = np.flatnonzero((found["game"] == row) & (found["seat"] == seat))
            assert len(rows) == len(expected) or (restart and not whole_episodes)
            for name in FIELDS if expected else ():
                wanted = np.array([each[name] for each in expected], float)
                assert np.allclose(found[name][rows[: len(expected)]], wanted, atol=1e-5), name


def test_only_the_chosen_rows_are_kept_and_a_reset_drops_what_was_open():
    batch, trajectories = Batch(4, 0, [None, *["expert"] * 3]), Trajectories(4, keep=["first"])
    for _ in range(2):
        step = batch.reset()
        for _ in range(3):
            after = batch.step(actions := batch.suggest("expert"))
            trajectories.add(step, actions, after, [1, 3], twice=[2, 6])
            step = after
    taken = trajectories.take()
    assert taken.game.tolist() == [1, 3] * 4 and (taken.twice == 2 * taken.game).all()
    assert not taken.next_first.any()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"actions": [0]}, "actions must be"),
        ({"rows": [1, 1]}, "ascending"),
        ({"rows": [2]}, "below 2"),
        ({"rewards": np.zeros(2)}, "rewards must be"),
        ({"done": [0, 1]}, "done must be"),
        ({"value": [1.0]}, "a row for each"),
        ({"value": np.zeros((2, 3))}, "same names, shapes"),
        ({"value": ([1.0], [2, -1])}, "a row for each"),
        ({"other": [1, 2]}, "same names"),
        ({"reward": [1, 2]}, "is taken"),
        ({"after": None}, "must be steps"),
        ({"step": {"seat": np.array([0, 99])}}, "edited"),
        ({"step": {"phase": np.array([9, 9]), "first": np.zeros(2, bool)}}, "in order"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(change, message):
    batch, trajectories = Batch(2, 0), Trajectories(2)
    steps = [batch.reset(), *(batch.step(batch.suggest("eager")) for _ in range(2))]
    trajectories.add(steps[0], [0, 0], steps[1], value=[1.0, 2.0])
    good = {"step": steps[1], "actions": [0, 0], "after": steps[2], "value": [3.0, 4.0]}
    with pytest.raises(ValueError, match=message):
        trajectories.add(**good | change | {"step": replace(steps[1], **change.get("step", {}))})
    trajectories.add(**good, done=[True, True])
    assert trajectories.take().value.tolist() == [1, 2, 3, 4]
