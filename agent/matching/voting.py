"""Each part match proposes a whole pose, and proposals that agree add up."""

from dataclasses import dataclass

import numpy as np

from ...drivers.arrays import Array, inlined, kernel

_SHARPNESS = 14.0  # how fast belief in a match falls with the likeness of its keys
_CHANCE_LIKENESS = 0.7  # about what a glance at something unknown reaches
_MIN_WEIGHT = 0.1
_MIN_RADIUS_PX = 9.0
_MAX_ANCHORS = 32


@dataclass(frozen=True, slots=True)
class Hypotheses:
    views: Array  # (n,) rows of the library
    poses: Array  # (n, 3, 3) scene_from_unit
    votes: Array  # (n,)
    anchors: Array  # (n, a, 5) the matches behind each: u, v in the unit frame, x, y in the scene, and belief or zero

    def __getitem__(self, rows: Array) -> "Hypotheses":
        return Hypotheses(self.views[rows], self.poses[rows], self.votes[rows], self.anchors[rows])


def expected_at(views: Array, poses: Array) -> Hypotheses:
    """Hypotheses that no part proposed, such as a track's next pose."""
    count = len(views)
    return Hypotheses(views, poses / poses[:, 2:, 2:], np.zeros(count, np.float32), np.zeros((count, 0, 5), np.float32))


def match_weights(likeness: Array) -> Array:
    """(n, k) belief in each of a glance's matches, against its other matches and against none being right."""
    odds = np.exp(_SHARPNESS * (likeness - _CHANCE_LIKENESS))
    weights: Array = np.sqrt(odds / (1 + odds.sum(1, keepdims=True)))
    return weights


def propose_poses(seen: Array, rows: Array, weights: Array, parts: Array, owners: Array, most: int) -> Hypotheses:
    """Groups matches into hypotheses, best first.

    Args:
        seen: (n, 4) fixations in the scene.
        rows, weights: (n, k) the parts that each matched, and the belief in it.
        parts, owners: (m, 4) fixations in unit frames, and (m,) the view of each.
    """
    glance, rank = np.nonzero((weights > _MIN_WEIGHT) & (rows >= 0))
    part, weight = rows[glance, rank], weights[glance, rank]
    order = np.argsort(owners[part], kind="stable")
    part, glance = part[order], glance[order]
    seen, known, weight = seen[glance], parts[part], weight[order]
    views, poses, votes, groups = _group(seen, known, weight, glance, owners[part])
    best = np.argsort(-votes, kind="stable")[: min(most, np.count_nonzero(votes))]
    matches = np.column_stack([known[:, :2], seen[:, :2], weight])
    return Hypotheses(views[best], poses[best], votes[best], _anchors(matches, groups, best))


@kernel
def _anchors(matches: Array, groups: Array, wanted: Array) -> Array:
    anchors = np.zeros((len(wanted), _MAX_ANCHORS, 5), np.float32)
    for row in range(len(wanted)):
        count = 0
        for n in range(len(groups)):
            if groups[n] == wanted[row] and count < _MAX_ANCHORS:
                for column in range(5):
                    anchors[row, count, column] = matches[n, column]
                count += 1
    return anchors


@inlined
def _agree(turns: Array, seen: Array, known: Array, one: int, other: int) -> bool:
    """Whether the second match lies where the first one's pose puts it, at the same scale and rotation."""
    change, size = turns[other] - turns[one], _squared(turns[one])
    if _squared(change) > 0.14 * (size + _squared(turns[other])):
        return False
    lever = known[other] - known[one]
    miss = seen[other] - seen[one] - 0.5 * (turns[one] + turns[other]) * lever
    return bool(_squared(miss) < size * (0.02 + 0.07 * _squared(lever)))


@inlined
def _squared(number: complex) -> float:
    return number.real * number.real + number.imag * number.imag


@kernel
def _group(
    seen_at: Array, known_at: Array, weights: Array, glances: Array, owners: Array
) -> tuple[Array, Array, Array, Array]:
    """Matches come sorted by owner and, within one, by glance. Points and turns are complex numbers."""
    count = len(weights)
    seen, known, turns = np.empty(count, np.complex64), np.empty(count, np.complex64), np.empty(count, np.complex64)
    for n in range(count):
        seen[n], known[n] = complex(seen_at[n, 0], seen_at[n, 1]), complex(known_at[n, 0], known_at[n, 1])
        turns[n] = seen_at[n, 2] / known_at[n, 2] * np.exp(1j * (seen_at[n, 3] - known_at[n, 3]))

    views, poses, votes = np.empty(count, np.int64), np.zeros((count, 3, 3)), np.empty(count, np.float32)
    support, is_free = np.zeros(count, np.float32), np.ones(count, np.bool_)
    groups = np.full(count, -1)
    found = start = 0
    while start < count:
        end = start
        while end < count and owners[end] == owners[start]:
            end += 1
        for one in range(start, end):
            last_glance = -1
            for other in range(start, end):
                if glances[other] != last_glance and _agree(turns, seen, known, one, other):
                    support[one] += weights[other]
                    last_glance = glances[other]
        for leader in start + np.argsort(-(support[start:end] + weights[start:end])):
            if not is_free[leader]:
                continue
            # Least squares over the group, in which each match's own turn counts as a short lever.
            total = spread = 0.0
            seen_sum = known_sum = cross = 0j
            last_glance = -1
            for other in range(start, end):
                if is_free[other] and _agree(turns, seen, known, leader, other):
                    is_free[other] = False
                    if glances[other] != last_glance:
                        last_glance, weight, lever = glances[other], weights[other], 0.02 + 6 * known_at[other, 2] ** 2
                        groups[other] = found
                        total += weight
                        seen_sum += weight * seen[other]
                        known_sum += weight * known[other]
                        cross += weight * (seen[other] * np.conj(known[other]) + lever * turns[other])
                        spread += weight * (_squared(known[other]) + lever)
            turn = (cross - seen_sum * np.conj(known_sum) / total) / (spread - _squared(known_sum) / total)
            origin, pose = (seen_sum - turn * known_sum) / total, poses[found]
            pose[0, 0], pose[0, 1], pose[0, 2] = turn.real, -turn.imag, origin.real
            pose[1, 0], pose[1, 1], pose[1, 2] = turn.imag, turn.real, origin.imag
            pose[2, 2], views[found], votes[found] = 1, owners[start], total if abs(turn) >= _MIN_RADIUS_PX else 0
            found += 1
        start = end
    return views[:found], poses[:found], votes[:found], groups
