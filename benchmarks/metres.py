"""How exact positions and orientations are: on flat and solid things at known poses, and on real chessboard photos."""

import math

from common import chosen, data, pictures, scratch, table

# isort: split
import cv2
import numpy as np
from streams import backdrops

import foveal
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
    """Each is taught from eight sides, at differing sizes, with the width of the first."""
    rng, rooms, errors = np.random.default_rng(0), backdrops(), {True: [], False: []}
    for number in range(24):
        thing, elevation_rad = draw_solid(rng), rng.uniform(0.1, 0.5)
        with scratch() as folder, foveal.Agent(folder / "m.db") as agent:
            sides = [side_of(thing, rng, n * math.pi / 4, elevation_rad, rng.integers(170, 230)) for n in range(8)]
            unit_m = 0.2 / max(width * max(1, len(cutout) / cutout.shape[1]) for cutout, width in sides)
            try:
                for cutout, _ in sides:
                    agent.teach("it", cutout, width_m=sides[0][1] * unit_m)
            except foveal.FovealError:  # too plain or too thin
                continue
            for _ in range(6):
                cutout, width = side_of(thing, rng, rng.uniform(0, 7), elevation_rad + rng.uniform(-0.1, 0.1))
                position_m = somewhere(rng, rng.uniform(0.55, 1.0))
                picture = with_card(rooms[number % len(rooms)], cutout, width * unit_m, position_m, facing(position_m))
                for found in agent.find(picture, lens=LENS)[:1]:
                    errors[found.rotation_deg is not None].append(100 * distance_error(found, position_m))
    rows = {"Aligned": errors[True], "Not aligned": errors[False], "All": errors[True] + errors[False]}
    header = "Solid things", "Found", "Distance: median, 95%, within 10%"
    table(header, ((name, len(own), spread(own, 10, "%")) for name, own in rows.items()))


def chessboard():
    """The board is taught from one photo, flattened, and its poses in the others are held against OpenCV's."""
    lens, rows = foveal.read_camera(data("chessboard") / "left_intrinsics.yml"), []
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
        for number, photo in enumerate(others, 2):
            (turn, shift), found = opencvs_pose(photo), agent.find(photo, lens=lens)
            # OpenCV may begin at either end of the board.
            turns = turn, turn @ rotation(0, 0, math.pi)
            angle = (
                f"{min(orientation_error_deg(found[0], one) for one in turns):.1f}°"
                if found and found[0].orientation_xyzw
                else ""
            )
            off = (
                (
                    f"{100 * distance_error(found[0], shift):.1f}%",
                    f"{1000 * math.dist(found[0].position_m, shift):.0f} mm",
                )
                if found
                else ("not found", "")
            )
            rows.append((number, *off, angle))
    table(["Photo", "Distance", "Position", "Orientation"], rows)


if __name__ == "__main__":
    for part in chosen(flat, solid, chessboard):
        part()
