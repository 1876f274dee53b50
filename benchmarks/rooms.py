"""The simulator with a real panorama and eight real cut-outs, the head choosing where to look, for 60 s of its time."""

import re
import shutil
import subprocess

from common import data, scratch, table

# isort: split
import numpy as np

from testbed.staging import FOVEAL, FREE_PORTS


def room_options(seed, folder):
    """Fills the folder with cut-outs."""
    for file in np.random.default_rng(seed).permutation(sorted(data("cutouts").glob("*_000.png")))[:8]:
        shutil.copy(file, folder)
    panoramas = sorted(data("panoramas").glob("*.jpg"))
    options = "--panorama", panoramas[seed % len(panoramas)], "--cutouts", folder, "--seed", str(seed)
    return *options, *FREE_PORTS


def row(seed):
    with scratch() as folder:
        command = [*FOVEAL, "demo", "--fast", "--seconds", "60", *room_options(seed, folder)]
        summary = subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
    unseen = summary.count("not seen again")
    return (
        seed,
        re.match(r"Learned (\d+)", summary)[1],
        summary.count(" again") - unseen,
        summary.count("none of them"),
        unseen,
    )


if __name__ == "__main__":
    table(["Seed", "Learned, of 8", "Twice", "Pieces of the room", "Not seen again"], map(row, range(4)))
