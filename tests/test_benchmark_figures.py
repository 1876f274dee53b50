"""Guards the accuracy on real photographs. Collected only where FOVEAL_BENCH points to them."""

import importlib
from pathlib import Path

import pytest

from foveal.agent.experiments import paper


@pytest.fixture
def benchmark_module(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    return importlib.import_module


@pytest.mark.parametrize(("name", "f1"), [("tabletop", 0.965), ("covers", 0.995), ("cartons", 0.92)])
def test_taught_objects_are_found(benchmark_module, name, f1):
    assert benchmark_module("recognition").compare(name, peers=())["foveal"]["f1"] >= f1


@pytest.mark.parametrize(("name", "f1"), [("discovery", 0.92), ("desk", 0.88)])
def test_objects_are_learned_with_no_labels(benchmark_module, name, f1):
    assert benchmark_module("learning").learn_and_find(name)["f1"] >= f1


def test_the_papers_experiments_on_real_faces(benchmark_module):
    assert [result.agrees for result in paper.faces(benchmark_module("common").data("faces"))] == [True] * 4
