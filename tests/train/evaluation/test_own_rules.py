"""A checkpoint plays the rules that it was trained under."""

import json

from learners import edit_config

import training
from training.evaluation import evaluate


def test_a_checkpoint_plays_its_own_rules_unless_others_are_given(run, round_run, command):
    def played(*flags, name="evaluate"):
        status, out, err = command(name, *flags, "--matches", 1, "--json")
        return err if status else json.loads(out)["results"][0]["rules"]

    own = played(run)
    assert own["max_rounds"] == 1 and own == played(run, "champion")
    assert own == played(run, "eager", name="tournament")
    assert own == evaluate(run, matches=1).rules == evaluate(training.load(run), matches=1).rules
    assert played(run, "--rules", "max_rounds=none", "target_score=9")["max_rounds"] is None
    edit_config(run, training={"players": [5], "etiquette": True, "rules": ["max_rounds=2"]})
    assert played(run) == own | {"num_players": 5, "etiquette": True, "max_rounds": 2}
    for flags in ("--players 3 --rules etiquette=false", "--rules num_players=3 etiquette=false"):
        assert played(run, *flags.split()) == own | {"num_players": 3, "max_rounds": 2}
    assert "--rules max_rounds=2" in played(run, round_run)
    assert not evaluate("champion", matches=1, max_rounds=1).etiquette
