"""Each part match proposes a whole pose, and proposals that agree add up."""

from dataclasses import dataclass

import numpy as np

from ...drivers.arrays import Array, kernel

_SHARPNESS = 14.0  # how fast belief in a match falls with the likeness of its keys
_CHANCE_LIKENESS = 0.7  # about what a glance at something unknown reaches
_MIN_WEIGHT = 0.16
_MIN_RADIUS_PX = 9.0
_MAX_MATCHES_PER_VIEW = 500  # grouping takes quadratic time
_MAX_ANCHORS = 32

# Rows of the match table: the part in the unit frame, the glance in the scene, the belief in the match, the scale and
# rotation that it implies as a complex number, and the length squared of the lever that those are worth.
_U, _V, _X, _Y, _WEIGHT, _TURN_RE, _TURN_IM, _LEVER = range(8)


@dataclass(frozen=True, slots=True)
class Hypotheses:
    views: Array  # (n,) rows of the library
    poses: Array  # (n, 3, 3) scene_from_unit
    votes: Array  # (n,)
    rival_votes: Array  # (n,) of the best other view in the same part of the scene
    anchors: Array  # (n, a, 5) the matches behind each: u, v in the unit frame, x, y in the scene, and belief or zero

    def __getitem__(self, rows: Array) -> "Hypotheses":
        return Hypotheses(
            self.views[rows], self.poses[rows], self.votes[rows], self.rival_votes[rows], self.anchors[rows]
        )


def expected_at(views: Array, poses: Array) -> Hypotheses:
    """Hypotheses that no part proposed, such as a track's next pose."""
    no_votes = np.zeros(len(views), np.float32)
    return Hypotheses(views, poses / poses[:, 2:, 2:], no_votes, no_votes, np.zeros((len(views), 0, 5), np.float32))


def propose_poses(
    seen: Array, likeness: Array, rows: Array, parts: Array, owners: Array, object_ids: Array, most: int
) -> Hypotheses:
    """Groups matches into hypotheses, best first.

    Args:
        seen: (n, 4) fixations in the scene.
        likeness, rows: (n, k) the parts nearest to each.
        parts, owners: (m, 4) fixations in unit frames, and (m,) the view of each.
        object_ids: (views,) the object of each view.
    """
    # A match is believed against the glance's other matches, and against none being right.
    odds = np.exp(_SHARPNESS * (likeness - _CHANCE_LIKENESS))
    weights = np.sqrt(odds / (1 + _rival_odds(odds, rows, owners, object_ids)))
    glance, rank = np.nonzero((weights > _MIN_WEIGHT) & (rows >= 0))
    order = np.argsort(owners[rows[glance, rank]] - weights[glance, rank] / 2)
    glance, rank = glance[order], rank[order]
    known, seen, owners = parts[rows[glance, rank]].T, seen[glance].T, owners[rows[glance, rank]]
    scale, angle = seen[2] / known[2], seen[3] - known[3]
    turn = scale * np.cos(angle), scale * np.sin(angle)
    matches = np.array([*known[:2], *seen[:2], weights[glance, rank], *turn, 0.02 + 6 * known[2] ** 2], np.float32)

    starts = np.flatnonzero(np.diff(owners, prepend=-1, append=-1))
    order = np.lexsort((-_support(matches, starts), owners))
    groups, votes = _group(matches, glance, starts, order)
    leaders = np.argsort(-votes, kind="stable")[: min(most, np.count_nonzero(votes))]
    poses, anchors = _fit(matches, groups, leaders)
    views, votes = owners[leaders], votes[leaders]
    origins, radii = poses[:, 0, 2] + 1j * poses[:, 1, 2], np.hypot(poses[:, 0, 0], poses[:, 1, 0])
    are_rivals = (abs(origins[:, None] - origins) < 0.4 * (radii[:, None] + radii)) & (
        object_ids[views, None] != object_ids[views]
    )
    return Hypotheses(views, poses, votes, (are_rivals * votes).max(1, initial=0), anchors)[radii >= _MIN_RADIUS_PX]


@kernel
def _rival_odds(odds: Array, rows: Array, owners: Array, object_ids: Array) -> Array:
    """For each match, the sum over its glance's matches, less those in other views of the same object."""
    totals = np.zeros_like(odds)
    for glance in range(len(odds)):
        for one in range(odds.shape[1]):
            for other in range(odds.shape[1]):
                if rows[glance, one] >= 0 and rows[glance, other] >= 0:
                    view, other_view = owners[rows[glance, one]], owners[rows[glance, other]]
                    if view == other_view or object_ids[view] != object_ids[other_view]:
                        totals[glance, one] += odds[glance, other]
    return totals


@kernel
def _mark_agreement(matches: Array, one: int, start: int, end: int, agreeing: Array) -> None:
    """The weights of the matches that lie where the one's pose puts them, at its scale and rotation; else zero."""
    u, v, x, y = matches[_U, one], matches[_V, one], matches[_X, one], matches[_Y, one]
    re, im = matches[_TURN_RE, one], matches[_TURN_IM, one]
    size, half = re * re + im * im, np.float32(0.5)
    for n in range(np.uint64(end - start)):
        other = np.uint64(start) + n
        other_re, other_im = matches[_TURN_RE, other], matches[_TURN_IM, other]
        change = (other_re - re) ** 2 + (other_im - im) ** 2
        lever_u, lever_v = matches[_U, other] - u, matches[_V, other] - v
        mean_re, mean_im = half * (re + other_re), half * (im + other_im)
        miss_x = matches[_X, other] - x - mean_re * lever_u + mean_im * lever_v
        miss_y = matches[_Y, other] - y - mean_im * lever_u - mean_re * lever_v
        turns_alike = change < np.float32(0.14) * (size + other_re**2 + other_im**2)
        lies_right = miss_x**2 + miss_y**2 < size * (np.float32(0.02) + np.float32(0.07) * (lever_u**2 + lever_v**2))
        agreeing[n] = matches[_WEIGHT, other] * np.float32(turns_alike & lies_right)


@kernel
def _support(matches: Array, starts: Array) -> Array:
    """The weight that agrees with each match. Each view's matches lie together, the heaviest first."""
    support, agreeing = np.zeros(matches.shape[1], np.float32), np.empty(_MAX_MATCHES_PER_VIEW, np.float32)
    for view in range(len(starts) - 1):
        start, end = starts[view], min(starts[view + 1], starts[view] + _MAX_MATCHES_PER_VIEW)
        for one in range(start, end):
            _mark_agreement(matches, one, start, end, agreeing)
            total = matches[_WEIGHT, one]
            for n in range(end - start):
                total += agreeing[n]
            support[one] = total
    return support


@kernel
def _group(matches: Array, glances: Array, starts: Array, order: Array) -> tuple[Array, Array]:
    """Each match's leader, or -1, and each leader's votes. Leaders pick in `order`, and a glance votes once."""
    count = len(glances)
    groups, votes, is_taken = np.full(count, -1), np.zeros(count, np.float32), np.zeros(count, np.bool_)
    agreeing = np.empty(_MAX_MATCHES_PER_VIEW, np.float32)
    last_voted_for = np.full(glances.max() + 1 if count else 0, -1)
    for view in range(len(starts) - 1):
        start, end = starts[view], min(starts[view + 1], starts[view] + _MAX_MATCHES_PER_VIEW)
        for leader in order[start:end]:
            if is_taken[leader]:
                continue
            _mark_agreement(matches, leader, start, end, agreeing)
            for other in range(start, end):
                if agreeing[other - start] > 0 and not is_taken[other]:
                    is_taken[other] = True
                    if last_voted_for[glances[other]] != leader:
                        last_voted_for[glances[other]], groups[other] = leader, leader
                        votes[leader] += matches[_WEIGHT, other]
    return groups, votes


@kernel
def _fit(matches: Array, groups: Array, leaders: Array) -> tuple[Array, Array]:
    """Each group's anchors, and its similarity by least squares, a match's own turn counting as a short lever."""
    poses, anchors = np.zeros((len(leaders), 3, 3)), np.zeros((len(leaders), _MAX_ANCHORS, 5), np.float32)
    for row in range(len(leaders)):
        count, total, spread, seen_sum, known_sum, cross = 0, 0.0, 0.0, 0j, 0j, 0j
        for n in range(len(groups)):
            if groups[n] != leaders[row]:
                continue
            known, seen = complex(matches[_U, n], matches[_V, n]), complex(matches[_X, n], matches[_Y, n])
            weight, lever = matches[_WEIGHT, n], matches[_LEVER, n]
            total, seen_sum, known_sum = total + weight, seen_sum + weight * seen, known_sum + weight * known
            cross += weight * (seen * known.conjugate() + lever * complex(matches[_TURN_RE, n], matches[_TURN_IM, n]))
            spread += weight * (abs(known) ** 2 + lever)
            if count < _MAX_ANCHORS:
                for column in range(5):
                    anchors[row, count, column] = matches[column, n]
                count += 1
        turn = (cross - seen_sum * known_sum.conjugate() / total) / (spread - abs(known_sum) ** 2 / total)
        origin, pose = (seen_sum - turn * known_sum) / total, poses[row]
        pose[0, 0], pose[0, 1], pose[0, 2] = turn.real, -turn.imag, origin.real
        pose[1, 0], pose[1, 1], pose[1, 2] = turn.imag, turn.real, origin.imag
        pose[2, 2] = 1
    return poses, anchors
