"""The examples in the README and the manual run, and print what they show."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from scripts import command_reference
from tests.support import FIXTURES, ROOT

BLOCK = re.compile(r"^```(\w+)(?: title=(\S+))?\n(.*?)^```$", re.MULTILINE | re.DOTALL)
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
    if any(language in ("console", "python") for language, _, _ in BLOCK.findall(page.read_text()))
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_examples(page, here):
    shutil.copytree(FIXTURES, here, dirs_exist_ok=True)
    namespace = {}
    for language, title, text in BLOCK.findall(page.read_text()):
        if title:
            (here / title).write_text(text)
        elif language == "python":
            exec(compile(text, page.name, "exec"), namespace)
        elif language == "console":
            for command, shown in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
                printed = run_in_shell(command)
                pattern = "".join(
                    r"(.*\n)*" if line == "..." else re.escape(line) + "\n" for line in shown.splitlines()
                )
                assert re.fullmatch(pattern, printed), f"$ {command}\n{printed}"


def run_in_shell(command):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL, "text": True}
    printed = subprocess.run(["bash", "-c", command], env=os.environ | {"PATH": path}, **options).stdout
    return re.sub(r" +\n", "\n", printed)


def test_the_command_reference_is_current():
    assert command_reference.PAGE.read_text() == command_reference.reference(), "run scripts/command_reference.py"


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http)([^)#]+)", BLOCK.sub("", page.read_text())):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
