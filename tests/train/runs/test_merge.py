"""The sources of a run's settings."""

import json

import numpy as np
import pytest
from learners import settings_of


def test_flags_override_the_file_which_overrides_the_networks_defaults(command, tmp_path):
    lines = ['network = "mlp@width=8"', "Gae-Lambda = 0.5", "entropy = 0.5", "league = true"]
    lines += ['against = "greedy"', "minutes = 9", "[rules]", "max_rounds = 2", "reshuffle = false"]
    (tmp_path / "run.toml").write_text("\n".join(lines), "utf-8-sig", newline="\r\n")
    flags = "--entropy 0.1 --no-league --steps 1e2 --rules max_rounds=1 --num-envs 8 --matches 4"
    status, out, _ = command("ppo", "--config", "run.toml", *flags.split(), "--out", "run")
    config = json.loads((tmp_path / "run/config.json").read_text())
    expected = {
        "gae_lambda": 0.5,
        "entropy": 0.1,
        "league": False,
        "minutes": None,
        "learning_rate": 0.003,
    }
    assert status == 0 and expected.items() <= config["training"].items()
    assert config["training"]["opponents"] == ["greedy"]
    assert (config["rules"]["max_rounds"], config["rules"]["reshuffle"]) == (1, False)
    assert config["network"]["options"]["width"] == 8 and "reshuffle=False, max_rounds=1" in out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stepz = 5", "Did you mean 'steps'"),
        ("steps = true", "--steps must be a whole number"),
        ("network = mlp", "not valid TOML"),
        ("steps = 5\nSteps = 6", "twice"),
        ('config = "run.toml"', "cannot be set here"),
    ],
)
def test_a_mistake_in_the_file_is_named(command, tmp_path, text, message):
    (tmp_path / "run.toml").write_text(text)
    status, _, err = command("ppo", "--config", "run.toml")
    assert status == 2 and message in err and "run.toml" in err


def test_what_is_ignored_or_unseen_is_said_at_the_start(command):
    args = "--init baseline --rules max_turns=99 --steps 9"
    args += " --num-envs 8 --matches 0"
    status, _, err = command("ppo", *args.split(), "--slip", 0.5)
    assert status == 0 and err.index("--slip is ignored: it needs --etiquette") < err.index(
        "Training"
    )
    assert (
        "need width=96, not width=8" in command("ppo", *args.split(), "--network=moves@width=8")[2]
    )
    assert err.index("moves cannot see max_turns=99") < err.index("Training")


@pytest.mark.parametrize(
    "flags",
    [
        "--rules max_rounds=1 --rules=max_turns=9",
        "--against eager --opponents greedy",
        "--seed 1 --seed 2",
    ],
)
def test_a_flag_that_is_given_twice_is_refused(flags, command):
    status, _, err = command("evaluate", "expert", *flags.split())
    assert status == 2 and "is given twice" in err


def test_a_numpy_seed_is_not_rounded():
    assert settings_of({"seed": np.int64(2**53 + 1)}).seed == 2**53 + 1
