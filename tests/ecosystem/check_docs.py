"""The versions in docs/libraries.md are the tested ones."""

import re
from importlib.metadata import version
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "libraries.md").read_text()
PINS = dict(re.findall(r"^(\S+)==(\S+)", (ROOT / "constraints.txt").read_text(), re.M))


@pytest.mark.parametrize("library", ["Gymnasium", "PettingZoo", "TorchRL", "Tianshou", "Minari", "Transformers", "TRL"])
def test_the_page_gives_the_installed_version(library):
    assert f"| {library} | {version(library)} |" in PAGE


@pytest.mark.parametrize(
    ("library", "package"),
    [
        ("Stable-Baselines3", "stable_baselines3"),
        ("sb3-contrib", "sb3_contrib"),
        ("RLlib", "ray"),
        ("`openai` client", "openai"),
    ],
)
def test_the_page_gives_the_version_of_the_main_tests(library, package):
    assert f"| {library} | {PINS[package]} |" in PAGE
