"""Fixtures that pytest.ini loads. As a conftest.py, the main test run would import them too."""

import runpy
import sys

import numpy as np
import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(1)
    np.random.seed(1)  # noqa: NPY002 (Tianshou explores with it)


@pytest.fixture
def run_example(monkeypatch, capsys, tmp_path):
    """Run an example as a script and return what it prints. It stays in this process, as the imports are slow."""
    monkeypatch.chdir(tmp_path)

    def run(module, *args):
        monkeypatch.setattr(sys, "argv", [module.__file__, *map(str, args)])
        runpy.run_path(module.__file__, run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture
def updates():
    """A list with an entry for each optimizer step, which says whether it changed each tensor of weights."""
    before, changes = [], []

    def weights(optimizer):
        return [tensor.detach().clone() for group in optimizer.param_groups for tensor in group["params"]]

    def remember(optimizer, *_):
        before[:] = weights(optimizer)

    def compare(optimizer, *_):
        after = weights(optimizer)
        assert all(tensor.isfinite().all() for tensor in after)
        changes.append([not torch.equal(old, new) for old, new in zip(before, after, strict=True)])

    with register_optimizer_step_pre_hook(remember), register_optimizer_step_post_hook(compare):
        yield changes
