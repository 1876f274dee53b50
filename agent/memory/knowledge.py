"""An immutable snapshot of the known objects, which perception reads while the learner makes the next."""

import unicodedata
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, partial
from numbers import Integral

import numpy as np

from ...core.arrays import Array
from ...core.errors import FovealError
from ...core.geometry import size_wh, transform_points
from ...core.pyramid import Pyramid
from ...drivers.pictures import Reduced
from ..model.objects import ObjectModel
from ..model.views import View
from ..narrowing import Narrowing, blanked, is_seen
from ..recognition.detections import compete
from ..recognition.recogniser import Recogniser
from ..recognition.reports import Vantage, report
from ..recognition.small_things import SmallThings
from ..records import Recognition

_NO_NARROWING, _HELD_NARROWINGS = Narrowing(), 16


class Knowledge:
    def __init__(self, models: Iterable[ObjectModel], reloads: int = 0) -> None:
        """`reloads` rises whenever the file had to be read anew, after which an id may mean another object."""
        self.reloads = reloads
        self.models = {model.id: model for model in models}
        self._owners = {view: model for model in self.models.values() for view in model.views}
        self._small_things: dict[int, SmallThings] = {}
        self._narrowed: dict[Hashable, tuple[Recogniser, frozenset[int] | None]] = {}

    @cached_property
    def present_ids(self) -> dict[int, int]:
        """What each present or former id stands for today."""
        return {key: model.id for model in self.models.values() for key in (model.id, *model.aliases)}

    @cached_property
    def names(self) -> dict[int, tuple[int, str]]:
        """The same, with the label."""
        return {key: (present_id, self.models[present_id].label) for key, present_id in self.present_ids.items()}

    @cached_property
    def named_ids(self) -> frozenset[int]:
        return frozenset(model.id for model in self.models.values() if model.is_named)

    @cached_property
    def recogniser(self) -> Recogniser:
        """Built on first use, so that teaching a folder does not build one for every picture."""
        return self._weighed(Recogniser(list(self._owners), [model.id for model in self._owners.values()]))

    def _weighed(self, recogniser: Recogniser) -> Recogniser:
        return recogniser.weighing(
            {view: row for one in self.models.values() for view, row in one.part_weights.items()}
        )

    def changed(self, *models: ObjectModel, without: int | None = None) -> Knowledge:
        every = self.models | {model.id: model for model in models}
        return self._succeeded_by([model for model in every.values() if model.id != without])

    def reloaded(self, models: list[ObjectModel], *, may_carry_on: bool) -> Knowledge:
        """Ids keep their meaning if each object that is still there has a view that it had."""
        kept = ((self.models[one.id], one) for one in models if one.id in self.models)
        if may_carry_on and all(set(old.views) & set(new.views) for old, new in kept):
            return self._succeeded_by(models)
        return Knowledge(models, self.reloads + 1)

    def _succeeded_by(self, models: list[ObjectModel]) -> Knowledge:
        updated = Knowledge(models, self.reloads)
        if (
            "recogniser" in vars(self)
            and updated.models.keys() == self.models.keys()
            and tuple(updated._owners) == self.recogniser.library.views
        ):
            is_as_weighed = all(model.parts == self.models[model.id].parts for model in models)
            updated.recogniser = self.recogniser if is_as_weighed else updated._weighed(self.recogniser)
        return updated

    def sought_ids(self, only: Sequence[int | str]) -> frozenset[int] | None:
        """Those of the labels and ids that stand for an object now; None if there is no narrowing."""
        if not only:
            return None
        labelled = (model.id for which in only if isinstance(which, str) and (model := self.labelled(_spelled(which))))
        return frozenset(labelled) | {
            self.present_ids[key] for key in only if isinstance(key, int) and key in self.present_ids
        }

    def narrowed(self, narrowing: Narrowing, given_per_px: float = 1.0) -> tuple[Recogniser, frozenset[int] | None]:
        """With its `sought_ids`. The picture that is searched may be smaller than the one given."""
        if not (narrowing.only or narrowing.scale):
            return self.recogniser, None
        if (narrowed := self._narrowed.get(key := (narrowing.only, narrowing.scale, given_per_px))) is None:
            ids = self.sought_ids(narrowing.only)
            scales = narrowing.scale and (narrowing.scale[0] / given_per_px, narrowing.scale[1] / given_per_px)
            narrowed = self.recogniser.narrowed(ids, scales), ids
            self._narrowed = dict([*self._narrowed.items(), (key, narrowed)][-_HELD_NARROWINGS:])
        return narrowed

    def labelled(self, label: str) -> ObjectModel | None:
        return next((model for model in self.models.values() if model.label == label), None)

    def resolve(self, which: int | str) -> ObjectModel:
        """By label, or by a present or former id."""
        if isinstance(which, str):
            model = self.labelled(_spelled(which))
        elif isinstance(which, Integral):
            model = self.models.get(self.present_ids.get(which, which))
        else:
            raise FovealError(f"An object is given by its id or its label, not by a {type(which).__name__}")
        if model is None:
            raise FovealError(f"No object has the {'label' if isinstance(which, str) else 'id'} {which!r}")
        return model

    def owner(self, view: View) -> ObjectModel:
        return self._owners[view]

    def find(
        self,
        reduced: Reduced,
        whole: Callable[[], Array] | None = None,
        narrowing: Narrowing = _NO_NARROWING,
        vantage: Vantage | None = None,
    ) -> list[Recognition]:
        """In a picture on its own: surest first, in the pixels of the picture as it was given.

        `whole` gives that picture, if it was halved. It is only called if small things are known.
        """
        size, given_wh = size_wh(reduced.picture), reduced.given_wh
        seen, (recogniser, ids) = narrowing.seen(size, given_wh), self.narrowed(narrowing, max(given_wh) / max(size))
        pyramid = Pyramid(blanked(reduced.picture, seen), seen=seen).trimmed()
        detections = recogniser.find(pyramid, was_halved=size != given_wh)
        whole = whole if size != given_wh else None
        reduced_from_whole = np.linalg.inv(reduced.given_from_reduced) if whole else np.eye(3)
        small_things = self._small_things_at(round(pyramid.base_step_px / reduced_from_whole[0, 0]))
        if any(ids is None or self.owner(view).id in ids for view in small_things.views):
            picture = blanked(whole(), narrowing.seen(given_wh)) if whole else pyramid.picture
            small = [one.moved(reduced_from_whole) for one in small_things.find(picture)]
            detections = compete(detections + small, recogniser.library.object_of)
            detections.sort(key=lambda one: -one.score)
        to_given = partial(transform_points, reduced.given_from_reduced)
        reports = (
            report(self.owner(one.view), one, to_given, given_wh, vantage)
            for one in detections
            if is_seen(seen, one.hull.mean(0).tolist())
        )
        return [one for one in reports if (ids is None or one.id in ids) and narrowing.allows_scale(one.scale)]

    def _small_things_at(self, step_px: int) -> SmallThings:
        if step_px not in self._small_things:
            self._small_things[step_px] = SmallThings(self.recogniser.library, step_px)
        return self._small_things[step_px]


def _spelled(label: str) -> str:
    return unicodedata.normalize("NFC", label).strip()
