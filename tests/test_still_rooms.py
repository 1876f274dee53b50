"""Much changes in a room in which nothing is moved. None of it is an object."""

import cv2
import numpy as np
import pytest

from foveal.agent.learning.learner import Learner
from foveal.core.geometry import paste, similarity, size_wh
from foveal.core.pinhole import Pinhole
from foveal.core.poses import Bearing, Limits
from foveal.drivers.frames import Frame
from foveal.sim.panorama import view_of
from testbed.staging import SPOTS, backdrop, learn, panorama, pose, staged


@pytest.fixture
def room(things):
    return staged(backdrop(), *((things["can"], spot) for spot in SPOTS[:3]))


def test_changing_light_and_exposure(agent, room):
    rng, across = np.random.default_rng(0), np.linspace(-1, 1, 640)[:, None]
    lights = [
        rng.uniform(0.4, 1.3) * rng.uniform(0.8, 1.2, 3) * (1 + rng.uniform(-0.4, 0.4) * across) for _ in range(14)
    ]
    assert learn(agent, [staged(np.clip(room * light, 0, 255).astype(np.uint8)) for light in lights]) == []


@pytest.mark.parametrize("gains", [(0.5, 0.45, 0.45), (1.3, 1.4, 1.5)], ids=["shadow", "sun"])
@pytest.mark.parametrize("pan_deg", [0, 210], ids=["furnished", "bare"])
def test_a_rigid_patch_of_light_that_wanders(agent, things, gains, pan_deg):
    room, pictures = 0.6 * backdrop(pan_deg), []
    for n, spot in enumerate(SPOTS * 2):
        patch = cv2.warpPerspective(things["mug"][..., 3], pose(things["mug"], spot, 0.7, 9 * n), (640, 480))
        light = 1 + cv2.GaussianBlur(patch / 255, (0, 0), 1.5)[..., None] * np.subtract(gains, 1)
        pictures.append(staged(np.clip(room * light, 0, 255).astype(np.uint8), seed=n))
    assert learn(agent, pictures) == []


@pytest.mark.parametrize("fault", ["noise", "torn", "blocks"])
def test_one_corrupt_frame(agent, room, fault):
    corrupt = {
        "noise": np.random.default_rng(0).integers(0, 256, room.shape, np.uint8),
        "torn": np.vstack([room[:200], np.roll(room[200:], 170, axis=1)]),
        "blocks": np.tile(room[50:210, 40:200], (3, 4, 1)),
    }[fault]
    assert learn(agent, [staged(picture, seed=n) for n, picture in enumerate([room, room, corrupt, room, room])]) == []


def test_a_deforming_shape_that_passes_through(agent, things):
    rng, pictures = np.random.default_rng(0), []
    coat = np.pad(things["vase"], ((50, 50), (50, 50), (0, 0)))
    grid = np.dstack(np.meshgrid(*map(np.arange, size_wh(coat)))).astype(np.float32)
    for n in range(14):
        folds = cv2.resize(
            rng.normal(0, 22, (6, 6, 2)).astype(np.float32), size_wh(coat), interpolation=cv2.INTER_CUBIC
        )
        shape = cv2.remap(coat, grid + folds, None, cv2.INTER_LINEAR)
        pictures.append(staged(backdrop(), (shape, (60 + 40 * n, 260), 0.8), seed=n))
    assert learn(agent, pictures) == []


def test_parallax_of_a_camera_5_cm_off_the_axes_with_furniture_at_half_a_metre(agent, things, monkeypatch):
    rng, lens = np.random.default_rng(0), Pinhole((640, 480))
    furniture = [(things[name], Bearing(pan, tilt)) for name, pan, tilt in (("book", 22, 6), ("vase", -25, 4))]
    furniture += [(things["can"], Bearing(pan, -8)) for pan in (-16, 0, 16)]  # copies, like the knobs of drawers
    stream, learned, learn_scene = agent.stream(), [], Learner.learn
    monkeypatch.setattr(
        Learner, "learn", lambda own, *scene: learned.append(own.scenes_learned) or learn_scene(own, *scene)
    )
    for n in range(40):
        head = Bearing(rng.uniform(-40, 40), rng.uniform(-12, 12))
        frame, eye_m = view_of(panorama(), lens, head), head.base_from_camera() @ (0.03, 0, 0.04)
        for cutout, bearing in furniture:
            base_from_card_m = 0.5 * bearing.base_from_camera() - np.outer(eye_m, (0, 0, 1))
            card_from_cutout = similarity(scale=0.2 / max(cutout.shape)) @ similarity(
                shift=-np.divide(size_wh(cutout), 2)
            )
            if bearing.degrees_from(head) < 55:
                paste(frame, cutout, lens.pixel_from_base(head) @ base_from_card_m @ card_from_cutout)
        for is_still in (False, True, True):
            stream.step(Frame(staged(frame, seed=n), None, head, lens, is_still=is_still, limits=Limits(60, 20)))
        agent.flush()
    assert learned[-1] > 10
    assert agent.objects() == []
