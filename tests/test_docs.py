"""The manual's samples run, and its tables agree with the code."""

import io
import re
import shlex
import sys

import griffe
import nbclient
import nbformat
import numpy as np
import pytest
from helpers import ROOT, with_flags

import training
from spoons_env import LAYOUT, Game, Step, actions, spoons_v0

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("checkpoints/*/README.md")]
SMALL_RUN = "--steps 64 --num-envs 16 --rollout 64 --threads 1 --matches 0"
# Added to each command, to make it quick. The others have tests of their own, and are only parsed.
QUICK = {
    "ppo": SMALL_RUN,
    "evaluate": "--matches 1",
    "tournament": "--matches 8",
    "exploit": "--steps 64 --matches 4",
    "play": "--seed 3",
}


def quickly(train):
    return lambda **settings: train(**settings | {"steps": 64, "num_envs": 16, "threads": 1})


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text("utf-8")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_the_samples_run_and_the_links_lead_somewhere(path, command, parsed, tmp_path, monkeypatch):
    text = path.read_text("utf-8")
    for link in re.findall(r"\]\(([^)#:]+)[)#]", text):
        assert (path.parent / link).exists(), link
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(training, "train", quickly(training.train))
    monkeypatch.delitem(sys.modules, "mine", raising=False)
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "toml":
            (tmp_path / code.split()[1]).write_text(code)
        if language == "python":
            code = code.replace("sets=100,\n", "sets=2,\n")
            if re.match(r"# \w+\.py", code):
                (tmp_path / code.split()[1]).write_text(code)
            exec(code, {"__name__": "sample"})
            continue
        for name, typed in re.findall(
            r"^python -m training\.(\w+)(.*)", code.replace("\\\n", ""), re.M
        ):
            args = shlex.split(typed, comments=True)
            if name not in QUICK or "--web" in args:  # a server runs until it is stopped
                parsed(name, *args)
                continue
            with monkeypatch.context() as patch:
                patch.setattr(sys, "stdin", io.StringIO())
                status, _, err = command(name, *with_flags(args, QUICK[name]))
            assert status == 0, (name, typed, err)
    for name in re.findall(r"^# (\w+)\.py", text, re.M):
        sys.modules.pop(name, None)


def test_the_observation_table_is_the_layout():
    rows = re.findall(
        r"^\| `(\w+)` \| (\d.*?) \| (\(.*?\)) \| (\d+) \| (.+) \|$", page("environments"), re.M
    )
    assert [name for name, *_ in rows] == list(LAYOUT)
    for name, formula, shape, scale, meaning in rows:
        part = LAYOUT[name]
        axes = dict(zip(re.findall("[a-z]+", formula), np.indices(eval(shape)), strict=True))
        assert np.array_equal(eval(formula.replace("·", "*"), axes), part.indices)
        assert (int(scale), meaning) == (part.scale, part.meaning)
    assert f"of {len(Game().view(0).observation)} numbers" in page("environments")
    assert f"has {spoons_v0.env().state_space.shape[0]:,} numbers" in page("environments")


def test_the_action_table_has_the_codes_ids():
    rows = re.findall(r"^\| (\d+)(?:–(\d+))? \| `(.+?)` \|", page("environments"), re.M)
    assert [a for low, high, _ in rows for a in range(int(low), int(high or low) + 1)] == [
        *range(131)
    ]
    assert all(eval(name, vars(actions)) == int(low) for low, _, name in rows)


def test_every_field_of_a_step_is_documented():
    assert [name for name in Step.__annotations__ if f"`{name}`" not in page("batch")] == []


def described(thing):
    """It, and each of its public members. A module's are those of its `__all__`."""
    yield thing
    if thing.is_module:
        for name in thing.exports:
            yield from described(thing[name])
    elif thing.is_class:
        yield from (member for name, member in thing.members.items() if name[0] != "_")


def test_the_api_reference_has_every_public_name_and_each_has_a_docstring():
    packages = {name: griffe.load(name, search_paths=[ROOT]) for name in ("spoons_env", "training")}
    listed = re.findall(r"^\.\. auto\w+:: (\w+)\.(.+)", page("api"), re.M)
    assert {(name, each) for name, p in packages.items() for each in p.exports} <= set(listed)
    things = [each for package, path in listed for each in described(packages[package][path])]
    assert len(things) > 200 and [each.path for each in things if not each.docstring] == []


@pytest.mark.slow
def test_the_tutorial_runs(tmp_path):
    notebook = nbformat.read(ROOT / "docs/tutorial.ipynb", as_version=4)
    assert "image/png" in str(notebook.cells) and "/tmp" not in str(notebook.cells)
    (sizes,) = (cell for cell in notebook.cells if cell.source.startswith("STEPS"))
    sizes.source = "STEPS, SETS = 2000, 5"
    nbclient.execute(notebook, cwd=tmp_path, timeout=250)
    assert "<iframe" in str(notebook.cells[2].outputs) and "<iframe" in str(
        notebook.cells[-2].outputs
    )
