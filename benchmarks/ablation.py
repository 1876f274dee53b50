"""F1 with one source of evidence taken away, each at its best threshold in hindsight.

Image evidence is taken away by holding it at its median over accepted matches, where it speaks for every pose alike.
"""

from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from common import data, pictures, scratch, table

# isort: split
import numpy as np
from score import score

import foveal
from foveal.agent.cli.remote import keys
from foveal.agent.recognition import recogniser
from foveal.agent.recognition.alignment.evidence import IMAGE_EVIDENCE
from foveal.agent.recognition.keypoints import DESCRIPTOR_SIZE, orient, sample_patterns
from foveal.agent.recognition.library import Library
from foveal.core.pyramid import build_pyramid

SETS = ("tabletop", "covers", "cartons")
PLANES = {
    "layout": ("layout_correlation", "mean_agreement", "best_side_mean_agreement"),
    "detail": (
        "detail_correlation",
        "detail_agreement",
        "close_detail_agreement",
        "agreement",
        "best_side_detail_agreement",
    ),
    "colour": ("colour_layout_correlation", "colour_detail_correlation", "hue_change", "saturation_change"),
    "outline": ("outline_edge", "outline_colour"),
}


def recognise_all(knowledge, scenes):
    for name, (pyramid, features) in scenes.items():
        detections = recogniser.compete(recogniser.recognise(knowledge.library, pyramid, features, min_log_odds=-6))
        found = [
            {"label": knowledge.owner(c.view).label, "center": c.centre, "score": round(c.log_odds, 1)}
            | {"rotation_deg": 0, "scale": 1}
            for c in detections
        ]
        yield {"source": name, "objects": found}


def typical_evidence(library, scenes):
    """(stages, columns)"""
    rows = []
    for pyramid, features in scenes.values():
        for detection in recogniser.recognise(library, pyramid, features):
            found = recogniser.expected_at(np.array([library.rows[detection.view]]), detection.scene_from_unit[None])
            rows.append([library.image_evidence(pyramid, stage, found)[0] for stage in range(3)])
    return np.nanmedian(rows, axis=0)


def without_planes(names, typical):
    columns, weigh = [IMAGE_EVIDENCE.index(name) for name in names], Library.image_evidence

    def held(library, pyramid, stage, proposals):
        evidence = weigh(library, pyramid, stage, proposals)
        evidence[:, columns] = typical[stage, columns]
        return evidence

    return [patch.object(Library, "image_evidence", held)]


def without_context():
    """The verdict that tracks get: on the image alone."""
    return [
        patch.object(recogniser, "verdict_inputs", lambda image, *_: recogniser.image_only_inputs(image)),
        patch.object(recogniser, "_CONTEXT_WEIGHT", 0),
    ]


def without_the_learned_key(lessons):
    """The features' own principal components stand in for it."""
    pyramids = [build_pyramid(np.ascontiguousarray(picture[..., :3])) for picture in lessons.values()]
    values = np.vstack([sample_patterns(p, orient(p, recogniser.find_peaks(p, 200))) for p in pyramids])
    mean = values.mean(0)
    components = np.linalg.svd(values - mean, full_matrices=False)[2][:DESCRIPTOR_SIZE].T
    return [patch.object(keys, "shipped_network", lambda _: lambda features: (features - mean) @ components)]


def taught_and_surveyed(lessons, photos):
    with scratch() as folder, foveal.Agent(folder / "memory.db") as agent:
        for file, picture in lessons.items():
            with patch("foveal.agent.learning.teaching._is_found_again"):
                agent.teach(Path(file).stem, picture)
        pyramids = {name: build_pyramid(photo) for name, photo in photos.items()}
        return agent._learner.knowledge, {name: (p, recogniser.detect_features(p)) for name, p in pyramids.items()}


def ablate(name):
    lessons, photos = pictures(data(name) / "teach"), pictures(data(name) / "scenes")
    knowledge, scenes = taught_and_surveyed(lessons, photos)
    typical = typical_evidence(knowledge.library, scenes)
    cases = {"Everything": [], "Without image evidence": without_planes(IMAGE_EVIDENCE, typical)}
    cases |= {"Without context": without_context()}
    cases |= {f"Without the {group} planes": without_planes(names, typical) for group, names in PLANES.items()}
    cases |= {"Without the learned key": without_the_learned_key(lessons)}
    for case, patches in cases.items():
        with ExitStack() as stack:
            for each in patches:
                stack.enter_context(each)
            if case.endswith("key"):
                knowledge, scenes = taught_and_surveyed(lessons, photos)
            yield case, score(data(name), recognise_all(knowledge, scenes), best=True)["f1"]


def main():
    columns = [dict(ablate(name)) for name in SETS]
    table(
        ["F1", *(f"`{name}`" for name in SETS)], [[case, *(f"{c[case]:.3f}" for c in columns)] for case in columns[0]]
    )


if __name__ == "__main__":
    main()
