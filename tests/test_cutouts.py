"""What is kept of an opaque picture, or of a box in one, with and without the segmenter."""

import cv2
import numpy as np
import pytest

from foveal import FovealError
from foveal.agent.model.cutouts import cut_out
from foveal.agent.networks.segmenter import segment
from foveal.core.geometry import warped
from foveal.drivers.pictures import save_picture
from testbed.staging import backdrop, foveal_command, staged

MIDDLE = (319.5, 239.5)


@pytest.fixture(params=["with networks", "without"])
def either_way(request):
    if request.param == "with networks":
        request.getfixturevalue("networks")


def kept_of(picture, box=None):
    """The mask, over the whole picture."""
    exemplar, (x, y) = cut_out(picture, box), box[:2] if box else (0, 0)
    picture_from_cutout = np.array([[1, 0, x], [0, 1, y], [0, 0, 1]]) @ exemplar.object_from_cutout
    return warped(np.ascontiguousarray(exemplar.cutout[..., 3]), picture_from_cutout, picture.shape[1::-1]) > 127


def silhouette(thing, scale):
    white = thing.copy()
    white[..., :3] = 255
    return staged(np.zeros((480, 640, 3), np.uint8), (white, MIDDLE, scale))[..., 0] > 127


def box_round(mask, slack):
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    across, down = round(slack * width), round(slack * height)
    return x - across, y - down, width + 2 * across, height + 2 * down


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def wall(noise=3):
    """Lit from one side, as a camera sees it."""
    light = np.linspace(0.6, 1.1, 640)[None, :, None] * np.linspace(0.9, 1.1, 480)[:, None, None]
    grain = np.random.default_rng(0).normal(0, noise, (480, 640, 3))
    return np.clip(light * (150, 170, 180) + grain, 0, 255).astype(np.uint8)


@pytest.mark.parametrize("slack", [0.03, 0.3])
@pytest.mark.parametrize("name", ["carton", "can", "mug", "vase"])
def test_a_box_tight_or_loose_keeps_the_whole_thing_and_no_clutter(networks, things, name, slack):
    true = silhouette(things[name], 0.8)
    assert overlap(kept_of(staged(backdrop(80), (things[name], MIDDLE, 0.8)), box_round(true, slack)), true) > 0.85


def test_fingers_are_left_out(networks, things):
    true, fingers = silhouette(things["can"], 1), np.zeros((480, 640), np.uint8)
    x, _, width, _ = box_round(true, 0)
    for y in (205, 230, 255):
        cv2.line(fingers, (x + width - 12, y), (639, y + 60), 255, 21)
    scene = staged(backdrop(), (things["can"], MIDDLE, 1))
    scene[fingers > 0] = (125, 155, 215)
    kept = kept_of(scene, box := box_round(true, 0.12))
    assert overlap(kept, true & (fingers == 0)) > 0.85
    assert kept[fingers > 0].sum() < 0.25 * np.count_nonzero(fingers[:, : box[0] + box[2]])


def test_a_label_is_not_taken_for_the_thing_that_has_the_colour_of_its_background(either_way):
    scene = np.clip(np.random.default_rng(0).normal(150, 4, (480, 640, 3)), 0, 255).astype(np.uint8)
    cv2.rectangle(scene, (200, 0), (205, 479), (40, 40, 40), cv2.FILLED)
    cv2.rectangle(scene, (270, 170), (370, 310), (70, 70, 70), 2)
    cv2.circle(scene, (320, 240), 34, (30, 30, 200), 9)
    for y in (185, 295):
        cv2.line(scene, (260, y), (380, y), (110, 110, 110), 3)
    assert kept_of(scene, (266, 166, 108, 148))[175:305, 275:365].mean() > 0.9


@pytest.mark.parametrize("box", [None, (200, 150, 180, 200), (0, 0, 40, 30)])
@pytest.mark.parametrize("noise", [0, 8])
def test_blank_wall_is_refused(either_way, agent, box, noise):
    with pytest.raises(FovealError, match="blank"):
        agent.teach("wall", wall(noise), box)
    assert agent.objects() == []


def test_blank_wall_is_refused_beside_a_door_frame(either_way, agent):
    with pytest.raises(FovealError, match="blank"):
        agent.teach("wall", cv2.rectangle(wall(), (382, 0), (420, 479), (30, 50, 70), cv2.FILLED), (200, 150, 180, 200))


def test_a_plain_thing_on_a_blank_wall_is_not(either_way):
    true = cv2.fillPoly(np.zeros((480, 640), np.uint8), [np.array([(250, 300), (390, 290), (300, 170)])], 1) > 0
    scene = wall()
    scene[true] = (95, 110, 120)
    assert overlap(kept_of(scene, box_round(true, 0.05)), true) > 0.85


def test_a_thing_on_a_table_is_cut_out_without_a_box_and_a_design_is_not(networks, things):
    assert overlap(kept_of(staged(wall(), (things["mug"], MIDDLE, 1.8))), silhouette(things["mug"], 1.8)) > 0.9
    poster = cv2.putText(staged(wall(), (things["mug"], (320, 330), 1)), "TEA TIME", (90, 130), 0, 3, (20, 20, 20), 9)
    assert kept_of(poster).all() and kept_of(backdrop(80)).all()


def test_a_box_may_reach_beyond_the_picture(networks, things):
    scene = staged(backdrop(), (things["carton"], (30, 240), 0.8))
    mask = segment(scene, (-40, 160, 140, 160))
    assert mask.shape == (160, 140) and mask[80, 70] == 255 and mask[2, -2] == 0
    assert segment(scene, (-400, 160, 140, 160)) is None


def test_whole_cuts_nothing_out(agent, things, memory, tmp_path):
    save_picture(path := tmp_path / "can.png", staged(np.full((480, 640, 3), 255, np.uint8), (things["can"], MIDDLE)))
    agent.teach("can", path)
    agent.teach("can", path, (220, 140, 200, 200), whole=True)
    cut, whole = (stored.exemplar.cutout[..., 3] for stored in agent.pictures_of("can"))
    assert not cut.all() and whole.shape == (200, 200) and whole.all()
    assert foveal_command("teach", path, "--whole", "--memory", tmp_path / "other.db").returncode == 0
    with type(agent)(tmp_path / "other.db") as other:
        assert other.pictures_of("can")[0].exemplar.cutout[..., 3].shape == (384, 512)
