"""How exact positions and orientations are: on flat and solid things at known poses, and on real chessboard photos."""

import math
from contextlib import suppress
from itertools import zip_longest

from common import chosen, data, pictures, scratch, table

# isort: split
import cv2
import numpy as np
from streams import backdrops

import foveal
from foveal.core.geometry import resized
from foveal.drivers.pictures import load_picture
from foveal.sim.solids import draw_solid
from testbed.targets import LENS, distance_error, facing, orientation_error_deg, rotation, side_of, with_card

SQUARE_M = 0.025


def somewhere(rng, distance_m):
    ray = np.array([*rng.uniform(-1, 1, 2) * (0.35, 0.2), 1])
    return distance_m * ray / np.linalg.norm(ray)


def spread(errors, limit, unit):
    errors = np.abs(errors)
    return f"{np.median(errors):.1f}{unit}, {np.quantile(errors, 0.95):.1f}{unit}, {np.mean(errors <= limit):.0%}"


def flat():
    """Covers 135 mm wide, some 75 to 190 pixels in the picture, tilted from the line of sight about any axis."""
    rng, rooms = np.random.default_rng(0), backdrops()
    covers = {name: cv2.cvtColor(one, cv2.COLOR_BGR2BGRA) for name, one in pictures(data("covers") / "teach").items()}
    with scratch() as folder, foveal.Agent(folder / "m.db") as agent:
        for label, cover in covers.items():
            agent.teach(label, cover[..., :3], whole=True, width_m=0.135)

        def row(tilt_deg):
            distances, angles = [], []
            for number, (label, cover) in enumerate(covers.items()):
                position_m = somewhere(rng, rng.uniform(0.4, 1.0))
                turn = facing(position_m) @ rotation(tilt_deg, *rng.uniform(0, 7, 2))
                picture = with_card(rooms[number % len(rooms)], cover, 0.135, position_m, turn)
                for found in agent.find(picture, lens=LENS, only=label)[:1]:
                    distances.append(100 * distance_error(found, position_m))
                    angles += [orientation_error_deg(found, turn)] if found.orientation_xyzw else []
            return tilt_deg, f"{len(distances)}, {len(angles)}", spread(distances, 2, "%"), spread(angles, 3, "°")

        header = (
            "Tilt",
            f"Found, oriented, of {len(covers)}",
            "Distance: median, 95%, within 2%",
            "Orientation, within 3°",
        )
        table(header, map(row, (0, 15, 25, 40)))


def solid():
    """Each is taught from eight sides, and shown from any."""
    ways = "One width; each side fills its picture", "One width; all from one distance", "Each with its own width"
    rng, rooms, errors = np.random.default_rng(1), backdrops(), {way: [] for way in ways}
    for number in range(24):
        thing, elevation_rad, start_rad = draw_solid(rng), rng.uniform(0.1, 0.5), rng.uniform(0, 7)
        sides = [
            side_of(thing, rng, start_rad + n * math.pi / 4, elevation_rad, rng.integers(170, 230)) for n in range(8)
        ]
        unit_m = 0.2 / max(width * max(1, len(cutout) / cutout.shape[1]) for cutout, width in sides)
        level = [resized(cutout, 1100 * width * unit_m / cutout.shape[1])[0] for cutout, width in sides]
        framed, widths_m = [cutout for cutout, _ in sides], [width * unit_m for _, width in sides]
        scenes = []
        for _ in range(6):
            cutout, width = side_of(thing, rng, rng.uniform(0, 7), elevation_rad + rng.uniform(-0.1, 0.1))
            at_m = somewhere(rng, rng.uniform(0.55, 1.0))
            scenes.append((with_card(rooms[number % len(rooms)], cutout, width * unit_m, at_m, facing(at_m)), at_m))
        for way, cutouts, given_m in zip(
            ways, (framed, level, framed), (widths_m[:1], widths_m[:1], widths_m), strict=True
        ):
            with scratch() as folder, foveal.Agent(folder / "m.db") as agent, suppress(foveal.FovealError):  # too plain
                for cutout, width_m in zip_longest(cutouts, given_m):
                    agent.teach("it", cutout, width_m=width_m)
                for picture, at_m in scenes:
                    errors[way] += [100 * distance_error(found, at_m) for found in agent.find(picture, lens=LENS)[:1]]
    header = "Solid things, taught with", "Found, of 144", "Distance: median, 95%, within 10%"
    table(header, ((way, len(own), spread(own, 10, "%")) for way, own in errors.items()))


def chessboard_errors():
    """In percent, millimetres and degrees, against OpenCV. The board is taught from the first photo, flattened."""
    lens = foveal.read_camera(data("chessboard") / "left_intrinsics.yml")
    inner = (np.indices((9, 6)).T.reshape(-1, 2) - (4, 2.5)) * SQUARE_M

    def opencvs_pose(photo):
        corners = cv2.findChessboardCornersSB(photo, (9, 6), flags=cv2.CALIB_CB_ACCURACY)[1]
        _, turn, shift = cv2.solvePnP(np.pad(inner, ((0, 0), (0, 1))), corners, lens.matrix, np.array(lens.distortion))
        return cv2.Rodrigues(turn)[0], shift.ravel()

    first, *others = (load_picture(path) for path in sorted(data("chessboard").glob("*.jpg")))
    (turn, shift), size = opencvs_pose(first), np.array([420, 300])
    on_board = (np.indices(size).T - (size - 1) / 2) * SQUARE_M / 40
    pixels = lens.pixels(
        (on_board @ turn[:, :2].T + shift) @ foveal.Bearing(0, 0).base_from_camera().T, foveal.Bearing(0, 0)
    )
    board = cv2.remap(first, pixels.astype(np.float32), None, cv2.INTER_CUBIC)
    with scratch() as folder, foveal.Agent(folder / "m.db") as agent:
        agent.teach("board", board, whole=True, width_m=size[0] * SQUARE_M / 40)
        for photo in others:
            (turn, shift), found = opencvs_pose(photo), next(iter(agent.find(photo, lens=lens)), None)
            if not (found and found.orientation_xyzw):
                yield None
                continue
            turns = turn, turn @ rotation(0, 0, math.pi)  # OpenCV may begin at either end of the board
            angle_deg = min(orientation_error_deg(found, one) for one in turns)
            yield 100 * distance_error(found, shift), 1000 * math.dist(found.position_m, shift), angle_deg


def chessboard():
    every = list(chessboard_errors())
    errors = np.abs(list(filter(None, every)))
    columns = (f"{np.median(own):.1f}, {own.max():.1f}" for own in errors.T)
    table(
        ["Found", "Distance, %: median, worst", "Position, mm", "Orientation, °"],
        [(f"{len(errors)} of {len(every)}", *columns)],
    )


if __name__ == "__main__":
    for part in chosen(flat, solid, chessboard):
        part()
