"""Every agent of a run is checked against its rules, before anything is written."""

import os

import pytest
from learners import TINY_MLP, learner, settings_of

import training
from training.runs.cast import checked_cast

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
STAFF = "from spoons_env import bots\npool = bots.Pool({'expert': 9, 'baseline': 1})"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--held-out champion --keep-steps 5e6 --rules powers=KJ", "usual powers"),
        ("--held-out search@policy=master --keep-steps 5e6 --rules powers=KJ", "usual powers"),
        ("--held-out faculty:pool --keep-steps 5e6 --rules deck=A23456789/CDHS/2", "usual powers"),
        ("--teacher champion --rules powers=KJ", "usual powers"),
        ("--opponents expert master --rules powers=KJ", "usual powers"),
        ("--teacher baseline --etiquette", "baseline does not know the calls"),
        ("--teacher faculty:pool --etiquette", "baseline does not know the calls"),
        ("--teacher search@policy=baseline --etiquette", "does not know the calls"),
        ("--teacher eager --task tables", "eager does not know the calls"),
    ],
)
def test_an_agent_that_does_not_fit_is_refused_in_any_role(
    flags, message, command, tmp_path_factory, monkeypatch
):
    (modules := tmp_path_factory.mktemp("modules")).joinpath("faculty.py").write_text(STAFF)
    monkeypatch.syspath_prepend(modules)
    status, _, err = command("ppo", *flags.split())
    assert status == 2 and message in err and not os.listdir()


@pytest.mark.parametrize("teacher", ["champion", "regulars", "eager@slip=0"])
def test_a_teacher_that_knows_the_calls_is_taken(teacher):
    assert checked_cast(settings_of({"teacher": teacher, "etiquette": True})).teacher


def test_a_start_brings_its_house_rules_unless_others_are_given(tmp_path):
    rules = {"powers": "none", "hand_size": 4, "max_rounds": 1}
    start = training.train(**TINY_MLP, rules=rules, out=tmp_path)
    own = settings_of({"rules": {"powers": "none", "hand_size": 4}}).rules
    assert settings_of({"init": start}).rules == own
    assert settings_of({"init": start, "rules": "hand_size=5"}).rules == own | {"hand_size": 5}
    on_a_task = settings_of({"init": start, "task": "round"})
    assert on_a_task.rules == {"max_rounds": 1}
    with pytest.warns(UserWarning, match="was trained with powers="):
        checked_cast(on_a_task)


def test_a_networks_own_rules_do_not_change_a_task():
    class Short(training.Network):
        defaults = {"rules": {"max_turns": 9}}  # noqa: RUF012

    assert settings_of({"network": Short}).rules == {"max_turns": 9}
    assert settings_of({"network": Short, "task": "match"}).rules == {}


def test_a_large_batch_ends_within_the_budget(tmp_path):
    flags = {"task": "round", "network": "mlp@width=1,suit_width=2,depth=0", "num_envs": 16_384}
    ppo = learner(**flags)
    ppo.log.add({"steps": 16_384 * 58, "seconds": 1, "imitation": 0})
    while ppo.progress < 1:
        ppo.iterate()
    assert ppo.steps == 16_384 * 61 == 999_424
    assert settings_of({"task": "round"}).steps_to_reach == 1_000_000
