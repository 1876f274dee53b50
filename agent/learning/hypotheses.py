"""A thing as the learner knows it, whether or not it is an object yet, and what the kept scenes show of it."""

from dataclasses import dataclass, field
from weakref import WeakSet

from ..model.objects import ObjectModel
from ..model.views import StoredView, View
from ..recognition.recogniser import Recogniser
from ..recognition.solids.looks import Look
from .observations import Observation


@dataclass(eq=False)
class Hypothesis:
    own_views: list[StoredView] = field(default_factory=list)  # besides its object's
    observations: list[Observation] = field(default_factory=list)
    marks: dict[bytes, int | None] = field(default_factory=dict)  # of the placements that count, with their takes
    model: ObjectModel | None = None
    is_rejected: bool = False
    stored_id: int | None = None  # in the memory, while it is no object
    placements_cut_from: int = 1
    strangers: WeakSet[Hypothesis] = field(default_factory=WeakSet)  # seen beside it, and so other things
    _recogniser: Recogniser | None = None

    @property
    def recogniser(self) -> Recogniser:
        """Of its views alone, so that a duplicate's do not count against them."""
        if not (self._recogniser and self._recogniser.library.views == tuple(self.views)):
            self._recogniser = Recogniser(self.views, [0] * len(self.views))
        return self._recogniser

    @property
    def views(self) -> list[View]:
        return [*(self.model.views if self.model else ()), *(view for _, view in self.own_views)]

    @property
    def is_provisional(self) -> bool:
        return not (self.model or self.is_rejected)

    @property
    def is_users(self) -> bool:
        """A user has had a word on it, so it is never dropped and loses no view."""
        return self.is_rejected or (self.model is not None and self.model.is_named)

    def likeness(self, look: Look) -> float:
        return max(
            (float((view.embedding.gists @ look.gist).max()) for view in self.views if view.embedding), default=0.0
        )

    def seen_by(self, view: View) -> list[Observation]:
        return [one for one in self.observations if one.detection and one.detection.view is view]
