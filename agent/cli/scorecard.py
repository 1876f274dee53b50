"""Holds what the agent published against the simulator's truth. The agent itself never sees any of this."""

import re
from collections import Counter, defaultdict
from typing import Any, TextIO

import numpy as np

from ...core.poses import Bearing
from ...sim.camera import LENS
from ...sim.rig import Simulation
from ...sim.world import Placement
from ..records import FrameRecord, KnownObject, to_json
from .wording import counted

_TRUTH_LINE = rb'{"time": [^,]+, "frame": \d+, "objects": \[{"label": .*"size_deg": .*'


def is_truth(content: bytes) -> bool:
    """Whether a file holds only what `--truth` writes."""
    return all(re.fullmatch(_TRUTH_LINE, line) for line in content.splitlines())


class Scorecard:
    def __init__(self, simulation: Simulation, truth_file: TextIO | None) -> None:
        self._simulation, self._truth_file = simulation, truth_file
        self._written: dict[str, Placement] | None = None
        self._errors_deg: dict[int, list[dict[str, float]]] = defaultdict(list)  # per recognition, from every thing
        self._landings: dict[int, Counter[str | None]] = defaultdict(Counter)

    def hear(self, topic: str, record: Any) -> None:
        if not isinstance(record, FrameRecord) or record.time is None:
            return
        truth = self._simulation.world.arrangement_at(self._simulation.camera.elapsed_s(record.time))
        if self._truth_file and truth is not self._written:
            things = [{"label": name, "bearing": at.bearing, "size_deg": at.size_deg} for name, at in truth.items()]
            print(
                to_json({"time": record.time, "frame": record.frame, "objects": things}),
                file=self._truth_file,
                flush=True,
            )
            self._written = truth
        for found in record.objects:
            bearing = found.bearing or LENS.bearing(np.array(found.center), Bearing(0, 0))
            errors_deg = {name: bearing.degrees_from(at.bearing) for name, at in truth.items()}
            nearest = min(errors_deg, key=errors_deg.__getitem__)
            self._errors_deg[found.id].append(errors_deg)
            self._landings[found.id][nearest if errors_deg[nearest] < truth[nearest].size_deg / 2 else None] += 1

    def summary(self, objects: list[KnownObject]) -> str:
        """Each object is taken for the thing that most of its recognitions land on, and all are measured against it."""
        rows, named = [], set()
        for known in objects:
            landings = self._landings[known.id].most_common(1)
            if not landings:
                rows.append((known.label, "not seen again", "0", ""))
            elif (name := landings[0][0]) is None:
                rows.append((known.label, "none of them", str(len(self._errors_deg[known.id])), ""))
            else:
                errors_deg = [errors[name] for errors in self._errors_deg[known.id]]
                spread = f"{np.median(errors_deg):.2f} / {max(errors_deg):.2f} deg"
                rows.append((known.label, name + " again" * (name in named), str(len(errors_deg)), spread))
                named.add(name)
        things = self._simulation.world.things
        lines = [f"Learned {len(named)} of the room's {counted(len(things), 'thing')}."]
        if rows:
            rows.insert(0, ("object", "is really", "recognitions", "bearing error, median / worst"))
            widths = [max(len(row[column]) for row in rows) for column in range(3)]
            lines += [f"  {a:<{widths[0]}}  {b:<{widths[1]}}  {c:>{widths[2]}}  {d}".rstrip() for a, b, c, d in rows]
        if missed := [name for name in things if name not in named]:
            lines.append(f"Not learned yet: {', '.join(missed)}.")
        return "\n".join(lines)
