"""Which frames of a stream reach the learner."""

from dataclasses import replace

import cv2
import pytest

from foveal.agent.learning.gate import SceneGate
from foveal.core.pinhole import Pinhole
from foveal.core.poses import Bearing, Limits
from foveal.core.pyramid import Pyramid
from foveal.drivers.frames import Viewpoint
from testbed.staging import backdrop, staged


def passed(pictures, gate=None, **options):
    gate = gate or SceneGate()
    return [n for n, picture in enumerate(pictures) if gate.passes(Pyramid(staged(picture, seed=n)), **options)]


@pytest.mark.parametrize("brightness", [1, 0.1])
def test_a_still_room_passes_once_and_once_more_when_it_has_lasted_whatever_the_noise_and_the_exposure(brightness):
    first, again = passed([cv2.convertScaleAbs(backdrop(), alpha=brightness * gain) for gain in [0.9] * 9 + [0.6] * 60])
    assert first == 0 and again in (25, 26)


def test_a_moved_thing_passes_when_it_has_come_to_rest(things):
    columns = [200] * 2 + [205, 210, 215, 220] + [220] * 20
    assert passed([staged(backdrop(), (things["carton"], (x, 240))) for x in columns]) == [0, 10]


def test_a_view_that_never_settles_is_sampled(things):
    assert passed([staged(backdrop(), (things["carton"], (100 + 4 * n, 240))) for n in range(35)]) == [0, 14, 28]


def test_scenes_are_spaced_by_time_and_carry_the_frames_between(things):
    gate, pictures = SceneGate(), [staged(backdrop(), (things["carton"], (100 + 4 * n, 240))) for n in range(16)]
    footage = [gate.passes(Pyramid(picture), None, n / 12.5) for n, picture in enumerate(pictures)]
    assert [(n, len(one.lead_in), one.is_cut) for n, one in enumerate(footage) if one] == [
        (0, 0, True),
        (7, 8, False),
        (14, 8, False),
    ]


def test_a_cut_passes_at_once_even_after_a_black_frame():
    assert passed([0 * backdrop(), backdrop(), backdrop(90), backdrop(90)]) == [0, 1, 2]


def test_it_waits_for_a_head_to_rest_and_for_room():
    gate, moving = SceneGate(), Viewpoint(Pinhole((640, 480)), Limits(), Bearing(0, 0), is_still=False)
    assert passed([backdrop()] * 20, gate, viewpoint=moving) == passed([backdrop()] * 2, gate, has_room=False) == []
    assert passed([backdrop()] * 2, gate, viewpoint=replace(moving, is_still=True)) == [0]
