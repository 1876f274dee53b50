"""The published results. Where the print cannot be reproduced, the test holds the disagreement too."""

import json
import random
from dataclasses import replace

import cv2
import numpy as np
import pytest

from foveal.agent.iconic.experiments import early_vision, matching, paper, tables
from foveal.agent.iconic.graph import learn_structures
from foveal.drivers.pictures import load_picture, save_picture
from testbed.staging import foveal_command


@pytest.mark.parametrize(
    "experiment",
    [early_vision.retina, early_vision.sketch, tables.incremental, matching.telephone, paper.rotation, paper.scale],
)
def test_it_agrees(experiment):
    results = list(experiment())
    assert results and [result for result in results if not result.agrees] == []


@pytest.mark.parametrize("experiment", tables.published()["experiments"], ids=lambda experiment: experiment["id"])
def test_each_table_comes_out_whatever_the_order_of_the_input(experiment):
    base = tables.database(experiment["database"], tuple(experiment["remove"]))
    rows = experiment.get("computed_maximal_cliques") or experiment["printed"].get("maximal_cliques", {}).get(
        "rows", []
    )
    for seed in range(8):
        shuffled = replace(base, instances=random.Random(seed).sample(base.instances, len(base.instances)))
        assert tables.rerun(experiment, shuffled).agrees == (experiment["reproduced"] == "yes")
        found = learn_structures(shuffled, experiment["wildcards"], experiment["edge_threshold"])
        assert tables.by_name(found.maximal_cliques) == pytest.approx({frozenset(r[0]): r[-1] for r in rows}, abs=1e-3)
        for stage, count in experiment.get("computed_counts", {}).items():
            assert len(getattr(found, stage)) == count


def test_noise_seldom_changes_the_cliques():
    (result,) = tables.noise()
    right = int(result.measured.split()[4])
    assert right >= 95 and result.agrees == (right == 100)


def test_refinement_keeps_a_match_that_misplacement_loses():
    plain, refined = matching.misplacement()
    as_published = plain.plot.curves["as published"][1]
    assert as_published[0] > 0.95 and as_published[3] < 0.65 and as_published[8] < 0.5
    assert refined.agrees


def drawn_face(rng):
    face = np.full((64, 64, 3), rng.uniform(130, 200), np.uint8)
    for x in (19, 45):
        cv2.ellipse(face, (x + rng.integers(-1, 2), 17), (7, 3), 0, 0, 360, (230, 230, 230), cv2.FILLED)
        cv2.circle(face, (x, 17), 3, (30, 30, 30), cv2.FILLED)
        cv2.line(face, (x - 8, 8), (x + 8, rng.integers(6, 11)), (70, 70, 70), 2)
    cv2.ellipse(face, (32, 34), (rng.integers(5, 8), 4), 0, 0, 180, (80, 80, 80), 2)
    return cv2.ellipse(face, (32, 50), (rng.integers(9, 14), 2), 0, 0, 360, (60, 60, 60), cv2.FILLED)


def test_a_model_of_one_face_generalises_to_others(tmp_path):
    for number in range(paper.MIN_FACES):
        save_picture(tmp_path / f"{number}.png", drawn_face(np.random.default_rng(number)))
    results = paper.faces(tmp_path)
    assert [next(results).agrees for _ in ("cat", "wedge", "human")] == [True] * 3


def test_the_command_shows_a_disagreement_and_plots(tmp_path):
    assert "doll_missing_as_captioned: DISAGREES" in foveal_command("reproduce", "tables").stdout
    line = json.loads(foveal_command("reproduce", "rotation", "--json", "--plots", tmp_path).stdout)
    assert (list(line), line["agrees"]) == (["name", "published", "measured", "agrees"], True)
    assert load_picture(tmp_path / "rotation.png").std() > 10


@pytest.mark.parametrize(
    ("name", "cause"), [("nothing", "choose from"), ("faces", "--faces"), ("tables/x", "no result")]
)
def test_a_wrong_name_is_a_wrong_call(name, cause):
    result = foveal_command("reproduce", name)
    assert result.returncode == 2 and cause in result.stderr
