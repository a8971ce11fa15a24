import ast
import json
import os
import pkgutil
import re
import tomllib
import zipfile

import pytest
from helpers import ROOT, run_python

import spoons_env


def test_every_file_that_states_the_version_has_the_packages(run, command):
    version = spoons_env.__version__
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
    assert json.loads((run / "config.json").read_text())["versions"]["spoons"] == version
    assert f"Spoons {version}" in command("suite", "expert", "--tasks", "round", "--sets", 2)[1]


def test_the_environments_import_neither_torch_nor_ray():
    code = (
        "import sys, gymnasium; gymnasium.make('spoons_env:Spoons-v0'); "
        "print({'torch', 'ray', 'pygame', 'training'} & set(sys.modules))"
    )
    assert run_python("-c", code).stdout == "set()\n"


@pytest.mark.parametrize(
    "name",
    [
        "ppo",
        "evaluate",
        "tournament",
        "exploit",
        "curves",
        "suite",
        "sweep",
        "benchmark",
        "play",
        "people",
    ],
)
def test_help_needs_nothing_that_is_slow_to_import(name):
    done = run_python("-X", "importtime", "-m", f"training.{name}", "--help")
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert f"python -m training.{name}" in done.stdout
    assert "tyro" in imported and not imported & {"torch", "numba", "ray", "scipy"}


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("ppo", "torch", "train"), ("sweep", "ray", "ray"), ("benchmark", "pyspiel", "bench")],
)
def test_a_missing_extra_is_named(name, module, extra):
    code = f"import sys, runpy; sys.modules['{module}'] = None; "
    done = run_python("-c", code + f"runpy.run_module('training.{name}', run_name='__main__')")
    assert f'pip install ".[{extra}]"' in done.stderr and "Traceback" not in done.stderr


def test_evaluating_needs_only_scipy_of_the_extras():
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    names = {re.match(r"[\w-]+", each)[0].replace("-", "_") for each in extras["train"]}
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({names - {'scipy'}})); "
        "from training import cluster; from training.evaluation import evaluate; "
        "print(evaluate('expert', against='random', matches=4).matches)"
    )
    assert run_python("-c", code).stdout == "4\n"


def test_running_uncompiled_is_refused():
    code = "import os; os.environ['NUMBA_DISABLE_JIT'] = '1'; from spoons_env import Game"
    assert "Unset NUMBA_DISABLE_JIT" in run_python("-c", code).stderr


def test_the_wheel_has_the_shipped_checkpoints(tmp_path):
    run_python("-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob(f"spoons-{spoons_env.__version__}-*.whl"))).extractall(
        tmp_path
    )
    code = "from spoons_env import bots; print(*bots.SHIPPED.values(), sep='\\n')"
    folders = run_python("-c", code, cwd=tmp_path).stdout.splitlines()
    assert len(folders) == 4
    for data in ("bots/expert.json", "features/tells.safetensors"):
        assert (tmp_path / "spoons_env" / data).exists()
    for folder in folders:
        assert folder.startswith(str(tmp_path)) and "policy.safetensors" in os.listdir(folder)


def test_training_uses_only_the_documented_names_of_spoons_env():
    """`lint-imports` holds the modules. This holds the names in them."""
    used = set()
    for path in [*ROOT.glob("training/**/*.py"), *ROOT.glob("examples/*.py")]:
        nodes, modules = list(ast.walk(ast.parse(path.read_text("utf-8")))), {}
        for node in nodes:
            if isinstance(node, ast.ImportFrom) and node.module.startswith("spoons_env"):
                used |= {(node.module, name.name) for name in node.names}
                modules |= {name.name: f"{node.module}.{name.name}" for name in node.names}
        for node in nodes:
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in modules:
                used.add((modules[node.value.id], node.attr))
    manual = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/*.md"))
    assert len(used) > 40
    for owner, name in sorted(used):
        exported = getattr(pkgutil.resolve_name(owner), "__all__", [name])
        written = name.lower() if owner == "spoons_env.Phase" else name
        module = owner.removesuffix(".Kind")  # whose members the reference lists with it
        is_shown = written in manual or f":: {module}\n" in manual
        if name in exported and not re.match("_[^_]", name) and is_shown:
            used.remove((owner, name))
    assert not used
