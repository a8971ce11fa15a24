"""The README's commands, as they stand, in a new environment outside the checkout."""

import os
import re
import shlex
import subprocess
import urllib.request
import venv

import pytest
from helpers import ROOT, run_python

pytestmark = [pytest.mark.slow, pytest.mark.timeout(3600)]
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run_python("-m", "hatchling", "build", "-d", folder, cwd=ROOT, check=True)
    return folder


def test_the_wheel_and_the_archive_pass_twines_check(built):
    done = run_python("-m", "twine", "check", "--strict", *built.iterdir())
    assert done.returncode == 0 and done.stdout.count("PASSED") == 2, done.stdout


def check_the_table_is_served(args, **where):
    on_any_port = [*args, "--port", "0"]
    with subprocess.Popen(on_any_port, stdout=subprocess.PIPE, text=True, **where) as run:
        try:
            address = next(filter(None, (re.search(r"http://\S+", line) for line in run.stdout)))
            with urllib.request.urlopen(address[0]) as page:
                assert b"Spoons" in page.read()
        finally:
            run.terminate()


@pytest.mark.parametrize("source", ["whl", "tar.gz", "git"])
def test_the_readmes_commands_work(source, built, tmp_path):
    """The git URL gives the last commit, and the other two the files as they are."""
    if source == "git":
        url = f"git+file://localhost{ROOT}"
    else:
        url = next(built.glob(f"*.{source}")).as_uri()
    venv.create(tmp_path / "env", with_pip=True)
    python = tmp_path / "env/bin/python"
    outside = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    where = {"cwd": tmp_path, "env": outside | {"BROWSER": "true"}}

    def run(*args):
        subprocess.run([python, *args], check=True, **where)

    for language, code in BLOCKS:
        if language == "python":
            if named := re.match(r"# (\w+\.py)", code):
                (tmp_path / named[1]).write_text(code)
            else:
                run("-c", code)
            continue
        for program, *args in (shlex.split(line, comments=True) for line in code.splitlines()):
            if program == "pip":
                extra = args[-1].removeprefix(".")
                pins = ["--constraint", ROOT / "constraints.txt"]
                run("-m", "pip", "install", "--quiet", *pins, f"spoons{extra} @ {url}")
            elif "--web" in args:
                check_the_table_is_served([python, *args], **where)
            else:
                run(*args)
    assert (tmp_path / "game.html").exists()
