"""Hough voting: each match of a feature to a stored part implies a whole pose, and those that agree add up."""

import math

import numpy as np

from ....core.arrays import Array
from ....core.kernels import kernel
from ....core.pyramid import Pyramid
from ...model.features import Features
from ..library import IndexedParts, Library
from .proposals import MAX_ANCHORS, Proposals

_MATCHES_PER_FEATURE = 4
_SHARPNESS = 14.0  # how fast belief in a match falls with the likeness of its descriptors
_CHANCE_LIKENESS = 0.7  # about what a feature at something unknown reaches
_MIN_WEIGHT = 0.16
_MIN_RADIUS_PX, _MIN_OWN_SCALE = 9.0, 0.6  # either will do
_REACH = 1.75  # how far matches that agree can lie apart, over the distance between their parts at the one's scale

# Rows of the match table: the part in the unit frame, the feature in the scene, the belief in the match, the scale and
# rotation that it implies as a complex number, and the length squared of the lever that those are worth.
_U, _V, _X, _Y, _WEIGHT, _TURN_RE, _TURN_IM, _LEVER = range(8)


class PartVotes:
    def __init__(self, library: Library) -> None:
        self._library = library
        self._min_radii_px = np.minimum([_MIN_OWN_SCALE * view.radius_px for view in library.views], _MIN_RADIUS_PX)

    def propose(self, pyramid: Pyramid, features: Features) -> Proposals:
        parts, weights = self._library.parts, self._library.part_weights
        with_grey = bool(len(features)) and pyramid.is_monochrome
        likeness, rows = parts.index.nearest(features.descriptors, _MATCHES_PER_FEATURE, with_extra=with_grey)
        worth = weights[rows] if weights.size else np.ones_like(likeness)
        voted = _vote(features.keypoints, likeness, rows, worth, parts, self._library.object_ids)
        return voted[np.hypot(voted.poses[:, 0, 0], voted.poses[:, 1, 0]) >= self._min_radii_px[voted.views]]


def _vote(seen: Array, likeness: Array, rows: Array, worth: Array, parts: IndexedParts, object_ids: Array) -> Proposals:
    """Groups all the matches into proposals, best first.

    Args:
        seen: (n, 4) keypoints in the scene.
        likeness, rows, worth: (n, k) the parts nearest to each, and how dependable they have proved.
        object_ids: (views,) the object of each view.
    """
    # A match is believed against the feature's other matches, and against none being right.
    owners = parts.owners
    odds = np.exp(_SHARPNESS * (likeness - _CHANCE_LIKENESS))
    weights = worth * np.sqrt(odds / (1 + _rival_odds(odds, rows, owners, object_ids)))
    feature, rank = np.nonzero((weights > _MIN_WEIGHT) & (rows >= 0))
    order = np.lexsort((seen[feature, 1], owners[rows[feature, rank]]))
    feature, rank = feature[order], rank[order]
    known, seen, owners = parts.keypoints[rows[feature, rank]].T, seen[feature].T, owners[rows[feature, rank]]
    scale, angle = seen[2] / known[2], seen[3] - known[3]
    turn = scale * np.cos(angle), scale * np.sin(angle)
    matches = np.array([*known[:2], *seen[:2], weights[feature, rank], *turn, 0.02 + 6 * known[2] ** 2], np.float32)

    bands = _bands(matches, np.flatnonzero(np.diff(owners, prepend=-1, append=-1)))
    groups, votes = _group(matches, feature, bands, np.argsort(-_support(matches, bands), kind="stable"))
    leaders = np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)]
    poses, anchors = _fit(matches, groups, leaders, np.argsort(-matches[_WEIGHT], kind="stable"))
    views, votes, radii = owners[leaders].astype(np.int64), votes[leaders], np.hypot(poses[:, 0, 0], poses[:, 1, 0])
    rival_votes = _rival_votes(poses, radii, object_ids[views], votes)
    return Proposals(views, poses, votes, rival_votes, anchors)


@kernel
def _rival_odds(odds: Array, rows: Array, owners: Array, object_ids: Array) -> Array:
    """For each match, the sum over its feature's matches, less those in other views of the same object."""
    totals = np.zeros_like(odds)
    for feature in range(len(odds)):
        for one in range(odds.shape[1]):
            for other in range(odds.shape[1]):
                if rows[feature, one] >= 0 and rows[feature, other] >= 0:
                    view, other_view = owners[rows[feature, one]], owners[rows[feature, other]]
                    if view == other_view or object_ids[view] != object_ids[other_view]:
                        totals[feature, one] += odds[feature, other]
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
def _bands(matches: Array, starts: Array) -> Array:
    """(n, 2) the range of matches that may agree with each. Each view's lie together, the topmost first."""
    bands = np.empty((matches.shape[1], 2), np.int64)
    for view in range(len(starts) - 1):
        start, end = starts[view], starts[view + 1]
        extent = np.sqrt((matches[_U, start:end] ** 2 + matches[_V, start:end] ** 2).max())
        for one in range(start, end):
            lever = extent + math.hypot(matches[_U, one], matches[_V, one]) + 0.1
            reach_px = _REACH * lever * math.hypot(matches[_TURN_RE, one], matches[_TURN_IM, one])
            bands[one, 0] = start + np.searchsorted(matches[_Y, start:end], matches[_Y, one] - reach_px)
            bands[one, 1] = start + np.searchsorted(matches[_Y, start:end], matches[_Y, one] + reach_px, side="right")
    return bands


@kernel
def _support(matches: Array, bands: Array) -> Array:
    """The weight that agrees with each match."""
    support, agreeing = np.zeros(len(bands), np.float32), np.empty(len(bands), np.float32)
    for one in range(len(bands)):
        start, end = bands[one, 0], bands[one, 1]
        _mark_agreement(matches, one, start, end, agreeing)
        total = matches[_WEIGHT, one]
        for n in range(end - start):
            total += agreeing[n]
        support[one] = total
    return support


@kernel
def _group(matches: Array, features: Array, bands: Array, order: Array) -> tuple[Array, Array]:
    """Each match's leader, or -1, and each leader's votes. Leaders pick in `order`, and a feature votes once."""
    count = len(features)
    groups, votes, is_taken = np.full(count, -1), np.zeros(count, np.float32), np.zeros(count, np.bool_)
    agreeing = np.empty(count, np.float32)
    last_voted_for = np.full(features.max() + 1 if count else 0, -1)
    for leader in order:
        if is_taken[leader]:
            continue
        start, end = bands[leader, 0], bands[leader, 1]
        _mark_agreement(matches, leader, start, end, agreeing)
        for other in range(start, end):
            if agreeing[other - start] > 0 and not is_taken[other]:
                is_taken[other] = True
                if last_voted_for[features[other]] != leader:
                    last_voted_for[features[other]], groups[other] = leader, leader
                    votes[leader] += matches[_WEIGHT, other]
    return groups, votes


@kernel
def _fit(matches: Array, groups: Array, leaders: Array, heaviest_first: Array) -> tuple[Array, Array]:
    """Each group's similarity by least squares, a match's own turn counting as a short lever; and its anchors."""
    poses, anchors = np.zeros((len(leaders), 3, 3)), np.zeros((len(leaders), MAX_ANCHORS, 5), np.float32)
    rows, counts = np.empty(len(groups), np.int64), np.zeros(len(leaders), np.int64)
    for row in range(len(leaders)):
        rows[leaders[row]] = row
    sums = np.zeros((len(leaders), 5), np.complex128)
    for n in heaviest_first:
        if groups[n] < 0:
            continue
        row, weight, lever = rows[groups[n]], matches[_WEIGHT, n], matches[_LEVER, n]
        known, seen = complex(matches[_U, n], matches[_V, n]), complex(matches[_X, n], matches[_Y, n])
        cross = seen * known.conjugate() + lever * complex(matches[_TURN_RE, n], matches[_TURN_IM, n])
        for column, term in enumerate((1 + 0j, seen + 0j, known + 0j, cross + 0j, abs(known) ** 2 + lever + 0j)):
            sums[row, column] += weight * term
        if counts[row] < MAX_ANCHORS:
            for column in range(5):
                anchors[row, counts[row], column] = matches[column, n]
            counts[row] += 1
    for row in range(len(leaders)):
        total, seen_sum, known_sum, cross_sum, spread = sums[row]
        turn = (cross_sum - seen_sum * known_sum.conjugate() / total) / (spread - abs(known_sum) ** 2 / total)
        origin, pose = (seen_sum - turn * known_sum) / total, poses[row]
        pose[0, 0], pose[0, 1], pose[0, 2] = turn.real, -turn.imag, origin.real
        pose[1, 0], pose[1, 1], pose[1, 2] = turn.imag, turn.real, origin.imag
        pose[2, 2] = 1
    return poses, anchors


@kernel
def _rival_votes(poses: Array, radii: Array, object_ids: Array, votes: Array) -> Array:
    """The proposals are in the order of their votes, so the first rival is the best. One match makes no rival."""
    rival_votes, contenders = np.zeros_like(votes), np.count_nonzero(votes > 1)
    for one in range(len(votes)):
        for other in range(contenders):
            apart = (poses[one, 0, 2] - poses[other, 0, 2]) ** 2 + (poses[one, 1, 2] - poses[other, 1, 2]) ** 2
            if apart < (0.4 * (radii[one] + radii[other])) ** 2 and object_ids[one] != object_ids[other]:
                rival_votes[one] = votes[other]
                break
    return rival_votes
