import numpy as np
import pytest
import skimage.data

from foveal import FovealError
from foveal.core.geometry import similarity, warped
from foveal.core.pyramid import Pyramid
from foveal.drivers.retina.defoveation import defoveate
from foveal.drivers.retina.foveation import foveate, foveate_exactly, log_intensities
from foveal.drivers.retina.geometry import Retina, hexagonal_from_polar, polar_from_hexagonal, window_offsets

RETINA = Retina()


def test_the_reference_retina_has_the_published_measurements():
    assert RETINA.growth == pytest.approx(1.094975, abs=1e-6)
    assert RETINA.diameter_px == pytest.approx(256.05, abs=0.01)
    assert (RETINA.sectors, RETINA.field_count, len(RETINA.centres_px)) == (60, 2551, 2551)
    assert RETINA.ring_radius_px(47) == pytest.approx(113.671, abs=1e-3)


def test_hexagonal_coordinates_invert_on_the_whole_fovea():
    assert [polar_from_hexagonal(*hexagonal_from_polar(*field)) for field in window_offsets(10)] == window_offsets(10)


def test_neighbours_are_those_printed_in_the_thesis():
    assert [RETINA.neighbour(1, 1, 1, s) for s in range(6)] == [(2, 1), (2, 2), (2, 3), (1, 2), (0, 0), (1, 0)]
    outer = [(5, 2), (4, 2), (3, 2), (3, 1), (4, 0), (5, 1)]
    assert [RETINA.neighbour(14, 1, 1, s) for s in range(6)] == [(ring + 10, sector) for ring, sector in outer]


@pytest.mark.parametrize("retina", [RETINA, Retina(fovea_rings=8, rings=20, field_radius_px=2, overlap=0.3)])
def test_every_field_overlaps_all_six_neighbours_alike(retina):
    windows = retina.windows(1)
    apart = np.linalg.norm(retina.centres_px[windows[:, 1:]] - retina.centres_px[windows[:, :1]], axis=2)
    overlaps = 1 - apart / (retina.radii_px[windows[:, 1:]] + retina.radii_px[windows[:, :1]])
    assert len(windows) > 0.7 * retina.field_count
    assert np.ptp(overlaps, axis=1).max() < 1e-6
    assert abs(overlaps - retina.overlap).max() < 0.04  # Eq. 3.44 and 3.28 differ by this much


def test_an_impossible_retina_is_refused():
    with pytest.raises(FovealError, match="overlap"):
        Retina(overlap=1)


@pytest.mark.parametrize("profile", ["gaussian", "uniform"])
@pytest.mark.parametrize("name", ["astronaut", "chelsea", "coffee", "rocket"])
def test_the_fast_path_is_within_two_grey_levels_of_the_exact_sums(name, profile):
    photo = getattr(skimage.data, name)()
    pyramid = Pyramid(photo)
    for gaze in [(200.3, 150.7), (300, 200), (20, 250), (440.5, 8)]:
        fast, exact = foveate(RETINA, pyramid, gaze, profile), foveate_exactly(RETINA, photo, gaze, profile)
        assert np.sqrt(np.nanmean((fast.values - exact.values) ** 2)) < 2


def test_a_uniform_field_averages_over_more_than_a_gaussian_one():
    picture = np.zeros((300, 300, 3), np.uint8)
    x, y = np.round(RETINA.centres_px[-1] + 150).astype(int)
    picture[y - 2 : y + 3, x - 2 : x + 3] = 255
    gaussian, uniform = (foveate_exactly(RETINA, picture, (150, 150), p).values[-1, 0] for p in ("gaussian", "uniform"))
    assert uniform == pytest.approx(255 * 25 / (np.pi * RETINA.radii_px[-1] ** 2), rel=0.03)
    assert gaussian > 3.5 * uniform


def test_fields_outside_the_picture_are_marked():
    look = foveate(RETINA, Pyramid(np.full((200, 200, 3), 90, np.uint8)), (10, 10))
    reaches_out = (RETINA.centres_px + 10 - RETINA.radii_px[:, None] < -0.5).any(1)
    assert np.array_equal(look.inside, ~reaches_out)
    assert np.isnan(look.values[reaches_out]).all()
    assert look.values[look.inside] == pytest.approx(90, abs=0.01)


def test_turning_and_zooming_shift_the_log_polar_image():
    photo = skimage.data.astronaut()
    turn = similarity(scale=RETINA.growth**2, angle_rad=-5 * 2 * np.pi / 60, shift=(256, 256))
    moved = warped(photo, turn @ similarity(shift=(-256, -256)), (512, 512))
    before, after = (foveate_exactly(RETINA, p, (256, 256)).values[331:].reshape(37, 60, 3) for p in (photo, moved))
    assert abs(np.roll(before, 5, axis=1)[:-2] - after[2:]).mean() < 1.5 < abs(before - after).mean() / 10


def test_log_intensities_turn_a_change_of_light_into_an_offset():
    assert log_intensities(np.array([0, 1, 255])) == pytest.approx([0, 0, 255])
    photo = skimage.data.chelsea() + 2.0
    bright, dim = (foveate_exactly(RETINA, log_intensities(photo * gain), (200, 150)).values for gain in (1, 0.5))
    assert bright - dim == pytest.approx(255 * np.log(2) / np.log(255), abs=0.01)


@pytest.mark.parametrize("kind", ["average", "hexagon"])
def test_defoveation_is_sharp_at_the_gaze_blurred_outside_and_empty_beyond(kind):
    photo = skimage.data.astronaut()
    look = foveate_exactly(RETINA, photo, (256, 200))
    rebuilt = defoveate(RETINA, look.values, look.gaze_px, (512, 512), kind)
    radius, error = np.hypot(*np.ogrid[-200:312, -256:256]), abs(rebuilt - photo).mean(2)
    assert error[radius < 12].mean() < 0.6 * error[(radius > 80) & (radius < 120)].mean() < 20
    assert np.isnan(error[radius > 128.1]).all()


def test_hexagons_never_mix_fields_and_bells_peak_at_their_centres():
    values = np.zeros((RETINA.field_count, 1))
    values[-1] = 1
    average, hexagon, bell = (
        defoveate(RETINA, values, (150, 150), (300, 300), k) for k in ("average", "hexagon", "bell")
    )
    assert set(hexagon[~np.isnan(hexagon)]) == {0, 1}
    assert np.any((average > 0) & (average < 1))
    y, x, _ = np.unravel_index(np.nanargmax(bell), bell.shape)
    assert (x, y) == pytest.approx(RETINA.centres_px[-1] + 150, abs=0.6)
    assert np.nansum(bell) < 0.3 * np.pi * RETINA.radii_px[-1] ** 2
