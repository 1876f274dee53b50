"""Each part match proposes a whole pose, and proposals that agree add up."""

import numpy as np

from ...drivers.arrays import Array, inlined, kernel

_SHARPNESS = 14.0  # how fast belief in a match falls with the likeness of its keys
_CHANCE_LIKENESS = 0.7  # about what a glance at something unknown reaches
_MIN_WEIGHT = 0.1
_MIN_RADIUS_PX = 9.0


def match_weights(likeness: Array) -> Array:
    """(n, k) belief in each of a glance's matches, against its other matches and against none being right."""
    odds = np.exp(_SHARPNESS * (likeness - _CHANCE_LIKENESS))
    weights: Array = np.sqrt(odds / (1 + odds.sum(1, keepdims=True)))
    return weights


def propose_poses(seen: Array, rows: Array, weights: Array, parts: Array, owners: Array) -> tuple[Array, Array, Array]:
    """Groups matches into hypotheses.

    Args:
        seen: (n, 4) fixations in the scene.
        rows, weights: (n, k) the parts that each matched, and the belief in it.
        parts, owners: (m, 4) fixations in unit frames, and (m,) the view of each.

    Returns:
        Views, (h, 3, 3) `scene_from_unit` and votes, best first.
    """
    glance, rank = np.nonzero((weights > _MIN_WEIGHT) & (rows >= 0))
    part, weight = rows[glance, rank], weights[glance, rank]
    order = np.argsort(owners[part], kind="stable")
    part, glance = part[order], glance[order]
    views, poses, votes = _group(seen[glance], parts[part], weight[order], glance, owners[part])
    best_first = np.argsort(-votes, kind="stable")
    return views[best_first], poses[best_first], votes[best_first]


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
def _group(seen_at: Array, known_at: Array, weights: Array, glances: Array, owners: Array) -> tuple[Array, Array, Array]:
    """Matches come sorted by owner and, within one, by glance. Points and turns are complex numbers."""
    count = len(weights)
    seen, known, turns = np.empty(count, np.complex64), np.empty(count, np.complex64), np.empty(count, np.complex64)
    for n in range(count):
        seen[n], known[n] = complex(seen_at[n, 0], seen_at[n, 1]), complex(known_at[n, 0], known_at[n, 1])
        turns[n] = seen_at[n, 2] / known_at[n, 2] * np.exp(1j * (seen_at[n, 3] - known_at[n, 3]))

    views, poses, votes = np.empty(count, np.int64), np.zeros((count, 3, 3)), np.empty(count, np.float32)
    support, is_free = np.zeros(count, np.float32), np.ones(count, np.bool_)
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
                        total += weight
                        seen_sum += weight * seen[other]
                        known_sum += weight * known[other]
                        cross += weight * (seen[other] * np.conj(known[other]) + lever * turns[other])
                        spread += weight * (_squared(known[other]) + lever)
            turn = (cross - seen_sum * np.conj(known_sum) / total) / (spread - _squared(known_sum) / total)
            if abs(turn) >= _MIN_RADIUS_PX:
                origin = (seen_sum - turn * known_sum) / total
                pose = poses[found]
                pose[0, 0], pose[0, 1], pose[0, 2] = turn.real, -turn.imag, origin.real
                pose[1, 0], pose[1, 1], pose[1, 2] = turn.imag, turn.real, origin.imag
                pose[2, 2], views[found], votes[found] = 1, owners[start], total
                found += 1
        start = end
    return views[:found], poses[:found], votes[:found]
