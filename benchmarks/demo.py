"""`foveal demo` in real time on three seeds, heard by a plain subscriber. Extra arguments go to the demo."""

import json
import math
import subprocess
import sys
from collections import Counter, defaultdict

from common import scratch

# isort: split
import numpy as np
import zmq

from testbed.staging import FOVEAL, FREE_PORTS


def degrees_between(one, other):
    (pan, tilt), (other_pan, other_tilt) = (np.radians([b["pan_deg"], b["tilt_deg"]]) for b in (one, other))
    cosine = math.sin(tilt) * math.sin(other_tilt) + math.cos(tilt) * math.cos(other_tilt) * math.cos(pan - other_pan)
    return math.degrees(math.acos(min(cosine, 1)))


def listen(seed, truth_path, extra):
    command = ["demo", "--seconds", "40", "--seed", str(seed), "--truth", truth_path, *FREE_PORTS]
    records = []
    with (
        subprocess.Popen(
            [*FOVEAL, *command, *extra], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as demo,
        zmq.Context() as context,
        context.socket(zmq.SUB) as socket,
    ):
        socket.connect(demo.stderr.readline().split()[-1])
        socket.subscribe("recognitions ")
        while demo.poll() is None:
            if socket.poll(200):
                records.append(json.loads(socket.recv_string().split(" ", 1)[1]))
    return records


def main(extra=()):
    for seed in (0, 1, 2):
        with scratch() as folder:
            records = listen(seed, folder / "truth.jsonl", extra)
            truth = [json.loads(line) for line in (folder / "truth.jsonl").read_text().splitlines()]
        distances = defaultdict(list)
        for record in records:
            things = [line for line in truth if line["time"] <= record["time"]][-1]["objects"]
            for found in record["objects"]:
                distances[found["id"]].append(
                    {t["label"]: degrees_between(t["bearing"], found["bearing"]) for t in things}
                )
        # An object is the thing that it is most often nearest to, and every recognition is measured against that one.
        names = {
            key: Counter(min(row, key=row.get) for row in rows).most_common(1)[0][0] for key, rows in distances.items()
        }
        errors = np.array([row[names[key]] for key, rows in distances.items() for row in rows])
        print(
            f"seed {seed}: {len(names)} objects for {len(set(names.values()))} of {len(truth[0]['objects'])} things;"
            f" {len(records)} frames, {len(errors)} recognitions; bearing error median {np.median(errors):.2f},"
            f" worst {errors.max():.2f} degrees; {np.count_nonzero(errors > 2)} over 2 degrees",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:])
