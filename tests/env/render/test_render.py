import gymnasium
import numpy as np
import pytest
from helpers import do, hoard, in_every_phase, position
from pettingzoo.test import render_test

from spoons_env import spoons_v0
from spoons_env.render import window
from spoons_env.render.picture import table_picture
from spoons_env.text.events import narrate
from spoons_env.text.table import table_text

ID = "spoons_env:Spoons-v0"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(window, "FRAMES_A_SECOND", 0)


def test_the_text_of_a_race():
    game = do(position("JH TC", "4C", "6D", "9S"), "play JH", *["spoon 1"] * 4)
    assert table_text(game.view(0)).splitlines() == [
        "Round 1, clockwise. Spoons!",
        "Pile: J♥   In force: hearts   Stock: 98",
        "Spoons on the table: 0 2",
        "> seat 0   1 card     0 points  reached for spoon 1, got it",
        "  seat 1   1 card     0 points  reached for spoon 1, got none",
        "  seat 2   1 card     0 points  reached for spoon 1, got none",
        "  seat 3   1 card     0 points  dealer; reached for spoon 1, got none",
        "Hand of seat 0: 10♣",
    ]


def test_events_in_words():
    game = do(position("2H 3C", "8H", "6D", stock="9S AC"), "play 2H", "draw")
    assert narrate(game.history(1)[3:], ["Ann", "you", "Bo"]) == [
        "Ann plays 2♥.",
        "You get 9♠ A♣.",
        "You hunt for an Ace or a Two, draw 2 and find one.",
    ]


def test_every_phase_and_the_largest_hand_can_be_drawn():
    games = [*in_every_phase().values(), position(hoard("4C", "6D", "7H"), "4C", "6D")]
    pictures = {table_picture(game.view(0), game.reveal()).tobytes() for game in games}
    assert len(pictures) == len({table_text(game.view(0)) for game in games}) == 12


@pytest.mark.parametrize("mode", ["ansi", "rgb_array"])
@pytest.mark.parametrize("hands", ["own", "all"])
def test_other_hands_are_drawn_only_when_asked_for(mode, hands):
    frames = []
    for other in ("4C", "9S"):
        env = gymnasium.make(ID, num_players=3, render_mode=mode, render_hands=hands)
        env.reset(options={"dealer": 2, "hands": [["5H"], [other], ["6D"]], "discard": ["7H"]})
        frames.append(env.render())
    assert np.array_equal(*frames) == (hands == "own")


def test_every_environment_renders():
    render_test(spoons_v0.env)
    parallel = spoons_v0.parallel_env(render_mode="rgb_array")
    vector = gymnasium.make_vec(ID, 2, render_mode="rgb_array")
    parallel.reset(), vector.reset()
    assert np.shape([parallel.render(), *vector.render()]) == (3, 768, 1024, 3)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_record_video(tmp_path):
    env = gymnasium.make(ID, render_mode="rgb_array", max_rounds=1, max_turns=8)
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path))
    (_, info), over = env.reset(seed=0), False
    while not over:
        _, _, over, _, info = env.step(info["action_mask"].argmax())
    env.close()
    assert next(tmp_path.glob("*.mp4")).stat().st_size > 10_000
