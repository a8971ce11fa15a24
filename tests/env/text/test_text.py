"""A position in words, and a player that reads them."""

import re
import threading

import numpy as np
import pytest
from helpers import do, position, wander

from spoons_env import Batch, Game, Rules, actions, bots, play
from spoons_env.text.replies import read_reply

RNG = np.random.default_rng(0)


def legal_in(prompt):
    return prompt.split("Legal moves:\n")[1].split("\n\n")[0].splitlines()


def greedy_from_the_prompt(prompt):
    moves, points = legal_in(prompt), dict(re.findall(r"(\w) (\d+)[,.]", prompt.split("rank:")[1]))
    hand = re.search(r"Your hand: (.*)", prompt)[1].split()
    held = {seat: int(n) for seat, n in re.findall(r"^(seat \+\d): (\d+) card", prompt, re.M)}
    if plays := [move for move in moves if move.startswith("play")]:
        return "I think so.\nMove: " + max(plays, key=lambda move: int(points[move[-2]]))
    if moves[0].startswith("name"):
        return max(moves, key=lambda move: sum(card[1] == move[5].upper() for card in hand))
    return min(moves, key=held.get) if "Phase: target" in prompt else moves[0]


@pytest.mark.parametrize("size", [3, 6])
def test_a_function_that_follows_greedys_rules_from_the_prompt_makes_its_moves(size):
    agent, rules = bots.TextAgent(greedy_from_the_prompt), Rules(size, max_rounds=3)
    ours, theirs = (play(Game(rules, 1), player, 0) for player in (agent, "greedy"))
    assert ours.record()["actions"] == theirs.record()["actions"]
    assert agent.calls > 50 and agent.unreadable == agent.unanswered == 0


def test_the_text_has_every_fact_of_the_observation_and_no_hidden_one():
    observations = {}
    for seed in range(4):
        for game in wander(seed, 250, etiquette=True, num_players=3 + seed):
            view = game.view(seed % 3)
            assert (
                observations.setdefault(view.text(), view.observation.tobytes())
                == view.observation.tobytes()
            )
            assert Game.from_view(view, 0).view(view.seat).text() == view.text()
    options = [{}, {"reshuffle": False}, {"target_score": 9}, {"max_turns": 9}, {"max_rounds": 9}]
    assert len({Game(Rules(**each), 0).view(0).text() for each in options}) == len(options)


def test_seats_and_cards_are_written_as_the_moves_write_them():
    game = do(position("QH 3C", "4C 5C", "KH TS 6C", "9H 9D", stock="2S 2D"), "play QH", "show 9H")
    prompt = bots.TextAgent(str).prompt(do(game, "play KH").view(2))
    assert (
        "seat +3: 3 cards, 0 points; dealer; has shown 9H; lacks rank Q but for 1 drawn since"
        in prompt
    )
    assert "Your hand: 6C TS" in prompt and "Seat +2 plays QH." in prompt and "2S" not in prompt
    assert legal_in(prompt) == ["seat +1", "seat +2", "seat +3"]
    assert not re.search(r"[♣♦♥♠]|[sS]eat \d", prompt)


TURN = ["play 7H", "play TS", "play AS", "show 7H"]


@pytest.mark.parametrize(
    ("legal", "reply", "move"),
    [
        (TURN, "play TS", "play TS"),
        (TURN, "  **Play 10♠**.\r\n", "play TS"),
        (TURN, "`7h`", "play 7H"),
        (TURN, "I'll play the ten of spades!", "play TS"),
        (TURN, '```json\n{"move": "show 7H"}\n```', "show 7H"),
        (TURN, "Show 7H and draw one", "show 7H"),
        (TURN, "<think>play 7H or play AS?</think>play TS", "play TS"),
        (TURN, "I could play 7H, or play TS.\n\n**Move:** play AS (it is cheap)", "play AS"),
        (TURN, "Final answer:\nplay 7H", "play 7H"),
        (TURN, "play TS\n\nIt costs more than if I play 7H later, or play AS.", "play TS"),
        (TURN, "Play 7H on the 9H, as it keeps my TS", "play 7H"),
        (TURN, "as", "play AS"),
        (TURN, "I play as well as I can", None),
        (TURN, "play 7H or play TS", None),
        (TURN, "I might play 7H, or play TS", None),
        (["name clubs", "name hearts"], "Answer: ♥", "name hearts"),
        (TURN, "Don't play 7H", None),
        (TURN, "play 9H", None),
        (TURN, "", None),
        (["draw", "play 8C"], "I must DRAW.", "draw"),
        (["name clubs", "name hearts"], "Hearts", "name hearts"),
        (["name clubs", "name hearts"], "♥", "name hearts"),
        (["seat +1", "seat +2"], "Seat 2", "seat +2"),
        (["seat +1", "seat +2"], "+1", "seat +1"),
        (["spoon 0", "spoon 2"], "I grab spoon #2!", "spoon 2"),
        (["spoon 0", "spoon 2"], "spoon 1", None),
        (["call spoons", "call rank", "pass"], "Spoons!", "call spoons"),
    ],
)
def test_a_reply_is_read_as_it_is_typed(legal, reply, move):
    assert read_reply(reply, [*map(actions.parse, legal)]) == (move and actions.parse(move))


def test_every_move_is_read_as_it_is_written():
    for action in range(actions.NUM_ACTIONS):
        assert read_reply(f"Move: {actions.describe(action)}", range(actions.NUM_ACTIONS)) == action


def test_an_unreadable_reply_is_asked_again_and_then_counted():
    view, script = position("7C 3H", "4C", "5C").view(0), ["hm", OSError(), "7c", "?", None, "no"]

    def ask(prompt):
        assert ("last reply" in prompt) == (len(script) % 3 > 0)
        if isinstance(reply := script.pop(0), Exception):
            raise reply
        return reply

    agent = bots.TextAgent(ask)
    assert agent.act(view, RNG) == actions.play("7C")
    with pytest.warns(UserWarning, match="no readable move"):
        assert agent.act(view, RNG) in view.legal_actions
    assert (agent.calls, agent.unreadable, agent.unanswered) == (6, 5, 1)


def test_a_function_that_never_replies_stops_the_play():
    with pytest.raises(bots.PolicyError, match="ZeroDivisionError"):
        play(Game(seed=0), bots.TextAgent(lambda prompt: 1 / 0))


def test_a_batch_has_its_calls_under_way_at_once():
    together = threading.Barrier(8, timeout=30)  # which only 8 calls at once can pass

    async def ask(prompt):
        together.wait()
        return legal_in(prompt)[0]

    agent, batch = bots.TextAgent(ask, workers=8), Batch(8, 0)
    assert np.array_equal(batch.reset().action_mask.argmax(axis=1), batch.suggest(agent))
    assert agent.calls == 8
