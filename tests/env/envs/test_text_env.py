"""`Spoons-Text-v0`."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from helpers import assert_same, random_actions

from spoons_env import IllegalAction, actions, bots, grading
from spoons_env.tasks import TASKS

ID = "spoons_env:Spoons-Text-v0"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
# Seat 0 goes out with its Ten and then its Three, and any other move gives the others a turn.
SURE_WIN = {"hands": [["TH", "3H"], ["4H"], ["5H"], ["6H"]], "discard": ["7H"], "dealer": 3}


@pytest.mark.parametrize("options", [{"task": "tables"}, {"reward": "graded", "short": True}])
def test_the_librarys_own_check(options):
    check_env(gymnasium.make(ID, **options).unwrapped, skip_render_check=True)


@pytest.mark.parametrize("task", TASKS)
def test_it_plays_each_task_as_the_environment_of_numbers_does(task):
    words = gymnasium.make(ID, task=task, max_rounds=2, max_turns=20)
    numbers = gymnasium.make(TASKS[task].env_id, max_rounds=2, max_turns=20)
    (prompt, info), (_, expected) = words.reset(seed=3), numbers.reset(seed=3)
    assert_same(info, expected)
    rng, ended = np.random.default_rng(0), False
    while not ended:
        assert prompt == bots.TextAgent(str).prompt(numbers.unwrapped.game.view(0))
        action = random_actions(info["action_mask"], rng)
        prompt, *outcome = words.step(f"Hm… ♠\nMove: {actions.describe(action)}")
        assert_same(outcome, numbers.step(action)[1:])
        assert prompt in words.observation_space
        _, ended, _, info = outcome
    assert "Won by" in prompt and "Legal moves" not in prompt
    with pytest.raises(ValueError, match="reset"):
        words.step("draw")


def test_the_graded_reward_is_what_the_move_gained_over_experts():
    env = gymnasium.make(ID, task="round", reward="graded")
    env.reset(seed=0, options=SURE_WIN)
    values = grading.move_values(env.unwrapped.game.view(0))
    assert values[actions.play("TH")] == 1
    assert copy.deepcopy(env).step("play TH")[1] == 0
    assert copy.deepcopy(env).step("play 3H")[1] < -0.5  # the others may go out first
    assert copy.deepcopy(env).step("What?")[1] == -1
    env.reset(seed=1)
    grades = grading.grade(view := env.unwrapped.game.view(0))
    for action in view.legal_actions:
        gain = grades.values[action] - grades.values[grades.expert]
        reward = copy.deepcopy(env).step(actions.describe(action))[1]
        assert reward == pytest.approx(gain, abs=5 * grades.error(action, grades.expert))


def test_the_graded_reward_draws_new_samples_that_only_the_seed_repeats():
    env = gymnasium.make(ID, task="round", reward="graded")
    same_view = {
        "hands": [["TH", "3H", "4C"], ["5C", "6D"], ["5D", "9S"], ["6S", "9C"]],
        "discard": ["7H"],
    }

    def rewards(seed):
        paid = []
        for episode in range(4):
            env.reset(seed=None if episode else seed, options=same_view | {"dealer": 3})
            paid.append(env.step("show 3H")[1])
        return paid

    first = rewards(0)
    assert rewards(0) == first != rewards(1) and len(set(first)) > 2


def test_an_unreadable_reply_is_an_illegal_action():
    forfeits, warns, raises = (
        gymnasium.make(ID, on_illegal=mode) for mode in ("forfeit", "warn", "raise")
    )
    for env in forfeits, warns, raises:
        env.reset(seed=0)
    _, reward, ended, _, info = forfeits.step("I give up")
    assert reward == pytest.approx(-1 / 3) and ended and info["illegal_action"]
    _, _, ended, _, info = warns.step("I give up")
    assert not ended and info["illegal_action"]
    before = raises.unwrapped.game.record()
    with pytest.raises(IllegalAction, match="I give up"):
        raises.step("I give up")
    with pytest.raises(ValueError, match="must be text"):
        raises.step(actions.DRAW)
    assert raises.unwrapped.game.record() == before


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"task": "race", "reward": "graded"}, "race"),
        ({"task": "rond"}, "Did you mean 'round'"),
        ({"reward": "grade"}, "Did you mean 'graded'"),
    ],
)
def test_bad_options_are_refused_at_once(options, why):
    with pytest.raises(ValueError, match=why):
        gymnasium.make(ID, **options)


@pytest.mark.parametrize("copies", [True, False])
def test_subprocesses_give_the_same_prompts(copies):
    seen = []
    for mode in "sync", "async":
        envs = gymnasium.make_vec(ID, 2, mode, {"copy": copies}, short=True)
        prompts, infos = envs.reset(seed=0)
        assert prompts in envs.observation_space
        assert isinstance(prompts, tuple) or not copies
        first = tuple(prompts)
        replies = [actions.describe(action) for action in infos["action_mask"].argmax(axis=1)]
        seen.append((first, tuple(envs.step(replies)[0])))
        envs.close()
    assert seen[0] == seen[1] and len({*seen[0][0], *seen[0][1]}) == 4
