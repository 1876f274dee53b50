import numpy as np
import pytest

from foveal import FovealError
from foveal.agent.retina.sketch.examples import read_examples
from foveal.agent.retina.sketch.operators import FEATURES, PLACES, symmetry_operators, upright
from foveal.agent.retina.sketch.patterns import draw_features
from foveal.agent.retina.sketch.planes import THRESHOLD, Sketcher, sketch_planes
from foveal.core.pyramid import Pyramid
from foveal.drivers.pictures import save_picture
from foveal.drivers.retina.foveation import foveate
from foveal.drivers.retina.geometry import Retina
from testbed.staging import backdrop

RETINA = Retina()


def planes_of(picture, gaze=(200, 200), **options):
    return sketch_planes(RETINA, foveate(RETINA, Pyramid(picture, 1), gaze), **options)


def test_the_operators_are_those_of_figure_4_3():
    marked = (symmetry_operators() > 0).sum(0)
    assert [marked[FEATURES[name]][:2].tolist() for name in ("edge", "+bar", "+end")] == [[8, 7], [7, 5], [4, 3]]


@pytest.mark.parametrize("feature", FEATURES)
def test_the_fast_path_is_the_published_pipeline_and_gives_the_contrast(feature):
    sketcher, number = Sketcher.load(), list(FEATURES).index(feature)
    drawn = draw_features(np.random.default_rng(3), feature, np.linspace(0.3, 0.7, 200))
    hidden, output = sketcher.hidden[number], sketcher.output[number]
    assert (hidden[:-1].shape, output[:-1].shape) == ((17, 9), (9, 2))
    units = np.maximum(upright(drawn.windows, feature) @ sketcher.components @ hidden[:-1] + hidden[-1], 0)
    contrast, doubt = (0.5 + 0.5 * np.tanh((units @ output[:-1] + output[-1]) / 2)).T
    measured = sketcher.classify(drawn.windows)[:, FEATURES[feature]].max(1)
    assert measured == pytest.approx(contrast * (contrast > np.maximum(doubt, THRESHOLD)), abs=1e-3)
    assert np.median(abs(measured - drawn.contrasts)) < 0.1


def test_a_dark_disc_gives_a_ring_of_edges_at_one_orientation_whatever_the_light():
    y, x = np.mgrid[:400, :400] - 200
    ring = 40
    disc = np.dstack([np.where(np.hypot(x, y) < RETINA.ring_radius_px(ring), 80, 240).astype(np.uint8)] * 3)
    bright, dim = (
        planes_of(picture)[RETINA.index(ring, 0) : RETINA.index(ring + 1, 0)] for picture in (disc, disc // 2)
    )
    assert len(set(bright.argmax(1))) == 1 and bright[0].argmax() in range(12)
    assert bright.max(1) == pytest.approx(0.5, abs=0.15)
    assert dim == pytest.approx(bright, abs=0.02)


def test_winner_takes_all_leaves_one_feature_at_a_field():
    windows = np.random.default_rng(0).normal(150, 12, (20000, len(PLACES)))
    every, winners = (Sketcher.load().classify(windows, winner_takes_all=only) for only in (False, True))
    assert np.count_nonzero(every, axis=1).max() > np.count_nonzero(winners, axis=1).max() == 1
    assert np.array_equal(every.max(1), winners.max(1))


def test_nothing_is_sketched_outside_the_picture():
    look = foveate(RETINA, Pyramid(backdrop(70)), (20, 240))
    planes = sketch_planes(RETINA, look)
    assert planes[look.inside].any() and not planes[~look.inside].any()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("room.png,50,50,3,corner", "line 2: 'corner' is not one of"),
        ("room.png,1,50,3,edge", "outside the picture"),
        ("room.png,left,50,3,edge", "'left'"),
        ("room.png,50,50,3", "4 columns"),
        ("gone.png,50,50,3,edge", "gone.png"),
        ("", "at least one example"),
    ],
)
def test_a_bad_example_is_named(tmp_path, row, cause):
    save_picture(tmp_path / "room.png", backdrop())
    (tmp_path / "picked.csv").write_text(f"picture,x,y,radius,feature\n{row}\n")
    with pytest.raises(FovealError, match=cause):
        read_examples(tmp_path / "picked.csv")
