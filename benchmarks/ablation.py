"""F1 with one source of evidence taken away, each at its best threshold in hindsight.

Image evidence is taken away by holding it at its median over accepted matches, where it speaks for every pose alike.
"""

from contextlib import ExitStack, nullcontext
from pathlib import Path
from unittest.mock import patch

from common import chosen, data, pictures, record, scratch, table

# isort: split
import numpy as np
from score import score

import foveal
from foveal.agent.learning import roster
from foveal.agent.learning.proposals import cliques, clusters, recurrences
from foveal.agent.model.features import DESCRIPTOR_SIZE
from foveal.agent.recognition import descriptors
from foveal.agent.recognition.alignment.evidence import IMAGE_EVIDENCE
from foveal.agent.recognition.descriptors import orient, sample_patterns
from foveal.agent.recognition.detections import compete
from foveal.agent.recognition.library import Library
from foveal.agent.recognition.peaks import find_peaks
from foveal.agent.recognition.proposers.proposals import Proposals
from foveal.agent.recognition.recogniser import detect_features
from foveal.core.pyramid import Pyramid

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
        detections = compete(knowledge.recogniser.recognise(pyramid, features, min_log_odds=-6))
        found = [
            {"label": knowledge.owner(c.view).label, "center": c.centre, "score": round(c.log_odds, 1)}
            | {"rotation_deg": 0, "scale": 1}
            for c in detections
        ]
        yield {"source": name, "objects": found}


def typical_evidence(recogniser, scenes):
    """(stages, columns)"""
    rows, library = [], recogniser.library
    for pyramid, features in scenes.values():
        for detection in recogniser.recognise(pyramid, features):
            found = Proposals.at(np.array([library.rows[detection.view]]), detection.scene_from_unit[None])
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
    return [patch.object(Library, "context_evidence", lambda *_: None)]


def without_the_learned_descriptor(taught):
    """The features' own principal components stand in for it."""
    pyramids = [Pyramid(np.ascontiguousarray(picture[..., :3])) for picture in taught.values()]
    values = np.vstack([sample_patterns(p, orient(p, find_peaks(p, 200))) for p in pyramids])
    mean = values.mean(0)
    components = np.linalg.svd(values - mean, full_matrices=False)[2][:DESCRIPTOR_SIZE].T
    return [patch.object(descriptors, "shipped_network", lambda _: lambda features: (features - mean) @ components)]


def taught_and_described(taught, photos):
    with scratch() as folder, foveal.Agent(folder / "memory.db") as agent:
        for file, picture in taught.items():
            with patch("foveal.agent.learning.teaching.is_found_again"):
                agent.teach(Path(file).stem, picture)
        pyramids = {name: Pyramid(photo) for name, photo in photos.items()}
        return agent.learner.knowledge, {name: (p, detect_features(p)) for name, p in pyramids.items()}


def ablate(name):
    taught, photos = pictures(data(name) / "teach"), pictures(data(name) / "scenes")
    knowledge, scenes = taught_and_described(taught, photos)
    typical = typical_evidence(knowledge.recogniser, scenes)
    cases = {"Everything": [], "Without image evidence": without_planes(IMAGE_EVIDENCE, typical)}
    cases |= {"Without context": without_context()}
    cases |= {f"Without the {group} planes": without_planes(names, typical) for group, names in PLANES.items()}
    cases |= {"Without the learned descriptor": without_the_learned_descriptor(taught)}
    for case, patches in cases.items():
        with ExitStack() as stack:
            for each in patches:
                stack.enter_context(each)
            if case.endswith("descriptor"):
                knowledge, scenes = taught_and_described(taught, photos)
            yield case, score(data(name), recognise_all(knowledge, scenes), best=True)["f1"]


def recognition():
    columns = [dict(ablate(name)) for name in SETS]
    table(
        ["F1", *(f"`{name}`" for name in SETS)], [[case, *(f"{c[case]:.3f}" for c in columns)] for case in columns[0]]
    )


def learned_f1(name):
    with scratch() as folder, foveal.Agent(folder / "memory.db") as agent:
        for picture in pictures(data(name) / "learn").values():
            agent.learn(picture)
        agent.flush()
        found = [record(file, agent.find(picture)) for file, picture in pictures(data(name) / "scenes").items()]
    return f"{score(data(name), found)['f1']:.3f}"


def learning():
    """Without one of the thesis's pieces."""
    cases = {
        "Everything": nullcontext(),
        "Without clustering: each feature is a part": patch.object(clusters, "CLUSTER_LIKENESS", 2),
        "Without edge ranks: all vertices are joined": patch.object(
            cliques, "rank_edges", lambda new, _: 1 - np.eye(len(new), dtype=np.float32)
        ),
        "Without clique ranks: only size counts": patch.object(cliques, "clique_rank", lambda *_: 1),
        "Without cliques": patch.object(recurrences, "find_cliques", lambda *_: []),
        "Without structure: all parts vote alike": patch.object(roster, "tallied", lambda model, _: model),
    }

    def rows():
        for case, taken_away in cases.items():
            with taken_away:
                yield case, learned_f1("discovery"), learned_f1("desk")

    table(["F1", "`discovery`", "`desk`"], rows())


if __name__ == "__main__":
    for part in chosen(recognition, learning):
        part()
