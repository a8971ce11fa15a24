import json
import random

import pytest
from helpers import DATA, do, fuzzed, position, wander

from spoons_env import Game, Rules, records
from tools.write_records import transcript


@pytest.mark.parametrize("name", ["three", "four", "eight-etiquette", "set-up"])
def test_a_committed_record_replays_as_its_transcript_says(name):
    path = DATA / "records" / f"{name}.json"
    game = Game.replay(records.load(path))
    assert game.is_over
    assert transcript(game) == path.with_suffix(".txt").read_text("utf-8")


@pytest.mark.parametrize(
    "name", ["records/four", "record-version-2", "record-version-3", "records/version-4"]
)
def test_a_record_of_any_version_opens_whole_and_is_written_in_the_current_one(name):
    stored = records.load(DATA / f"{name}.json")
    written = Game.replay(stored).clone().record()
    assert written == stored | {"version": 4, "rules": vars(Rules(**stored["rules"]))}


def test_a_round_view_forgets_the_totals_and_the_rounds_to_come():
    game = do(position("3H", "KS 4C", "TD"), "play 3H")
    usual, alone = game.view(1), game.round_view(1)
    assert (usual.scores, usual.rules.max_rounds) == ((0, 25, 30), None)
    assert (alone.scores, alone.rules.max_rounds, alone.round) == ((0, 0, 0), 2, 1)
    assert (alone.hand, alone.history()) == (usual.hand, usual.history())


def test_a_record_replays_exactly(tmp_path):
    *_, game = wander(0, 500, etiquette=True, num_players=5)
    records.save(game.record(), tmp_path / "game.json")
    again = Game.replay(records.load(tmp_path / "game.json"))
    assert (again.reveal(), again.history(2)) == (game.reveal(), game.history(2))
    assert again.record() == game.record() == json.loads(json.dumps(game.record()))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("case", [str.lower, str.upper, str.title])
def test_a_record_reads_the_same_however_it_was_typed_or_saved(tmp_path, encoding, case):
    game = do(position("8S TH", "4C", "6D"), "play 8S", "name hearts")
    parts = json.dumps(game.record(), indent=1).split('"')
    text = '"'.join(case(part) if i % 2 else part for i, part in enumerate(parts))
    (tmp_path / "typed.json").write_text(text, encoding, newline="\r\n")
    assert Game.replay(records.load(tmp_path / "typed.json")).record() == game.record()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 5, "new": 1}, "format version 5"),
        ({"visitor": 7}, "visitor must be a text"),
        ({"started": "01/02/2027"}, "started must be a time, as in"),
        ({"hints": [-1]}, "hinted move's number"),
        ({"env": "spoons-v1"}, "spoons-v1"),
        ({"rules": {"num_player": 3}}, "Did you mean 'num_players'"),
        ({"actions": [[0, "draw"], [0, "draw"]]}, "Move 2 of the record: Seat 0 may not"),
        ({"actions": [[0, "fly"]]}, "Move 1 of the record: 'fly' is not an action"),
        ({"SEED": 1}, "'seed' twice"),
    ],
)
def test_a_wrong_record_names_its_fault(change, cause):
    with pytest.raises(ValueError, match=cause):
        Game.replay(position("3C", "4C", "6D").record() | change)


def test_whole_numbers_may_have_a_point(tmp_path):
    (tmp_path / "typed.json").write_text('{"version": 1.0, "seed": 7.0, "actions": []}')
    assert Game.replay(records.load(tmp_path / "typed.json")).reveal() == Game(seed=7).reveal()


def test_a_huge_or_deep_file_is_refused(tmp_path):
    path = tmp_path / "bad.json"
    path.write_text("[" * 100_000)
    with pytest.raises(ValueError, match="not valid JSON"):
        records.load(path)
    with path.open("wb") as file:
        file.truncate(records.MAX_BYTES + 1)
    with pytest.raises(ValueError, match="limit"):
        records.load(path)


def test_a_sampled_game_says_why_it_has_no_record():
    with pytest.raises(ValueError, match="earlier moves"):
        Game.from_view(Game().view(0)).record()


def test_a_fuzzed_record_replays_or_raises_value_error(tmp_path):
    rng, refused = random.Random(0), 0
    good = do(position("8S TH", "4C", "6D", scores=[1, 2, 3]), "play 8S", "name hearts").record()
    for _ in range(1500):
        (tmp_path / "fuzzed.json").write_bytes(fuzzed(good, rng))
        try:
            Game.replay(records.load(tmp_path / "fuzzed.json"))
        except ValueError:
            refused += 1
    assert 1000 < refused < 1500


def test_a_record_is_refused_at_its_first_fault():
    record = Game(Rules(), 0).record() | {"actions": [[0, "razz"], "not even a move"]}
    with pytest.raises(ValueError, match="Move 1 of"):
        Game.replay(record)
