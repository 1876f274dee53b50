"""Makes up training pictures: drawn things and the photos bundled with scikit-image, under changing conditions."""

from functools import cached_property

import cv2
import numpy as np
import skimage.data
from numpy.random import Generator

from ...core.arrays import Array
from ...core.geometry import box_corners, paste, similarity, size_wh, warped
from ...drivers.pictures import decode_picture, encode_picture
from ...sim import artwork
from ...sim.solids import draw_solid
from ...sim.things import KINDS, draw_thing, inflated

_PHOTOS_OF_PEOPLE = ("astronaut", "camera")
_PHOTOS = (
    "astronaut",
    "chelsea",
    "coffee",
    "rocket",
    "immunohistochemistry",
    "camera",
    "brick",
    "gravel",
    "grass",
    "page",
    "coins",
    "text",
)


class Studio:
    """A stock of things and a way to photograph them."""

    def __init__(self, rng: Generator, stock: int, *, shows_people: bool = True) -> None:
        self.rng = rng
        names = [name for name in _PHOTOS if shows_people or name not in _PHOTOS_OF_PEOPLE]
        photos = [getattr(skimage.data, name)() for name in names] + [skimage.data.stereo_motorcycle()[0]] * 3
        self._photos = [cv2.cvtColor(p, cv2.COLOR_GRAY2BGR if p.ndim == 2 else cv2.COLOR_RGB2BGR) for p in photos]
        self.palette: list[artwork.Colour] = []  # of the things on show, which their surroundings then share
        self.things = [self.new_thing() for _ in range(stock)]

    @cached_property
    def hands(self) -> list[Array]:
        """Their fingers point to the right."""
        rng = self.rng
        return [draw_solid(rng, "hand").seen_from(rng, rng.normal(0, 0.3), rng.normal(0, 0.7), 200) for _ in range(24)]

    def new_thing(self) -> Array:
        rng = self.rng
        if rng.random() < 0.12:
            return self._cover()
        thing = draw_thing(rng, str(rng.choice([*KINDS, "toy", "fruit", "carton"])), printed=rng.random() < 0.6)
        if rng.random() < 0.3:  # real surfaces are never as clean as drawn ones
            thing[..., :3] = cv2.addWeighted(thing[..., :3], 0.75, self.photo(size_wh(thing)), 0.25, 0)
        return thing

    def numbered(self, thing: Array) -> Array:
        """The same but for a small mark, like the next volume of a series."""
        marked, (width, height) = np.ascontiguousarray(thing[..., :3]), size_wh(thing)
        box = width // 2, height // 2, width // 8 + 1, height // 8 + 1
        artwork.write(self.rng, marked, str(self.rng.integers(10)), box, artwork.any_colour(self.rng))
        return np.dstack([marked, thing[..., 3]])

    def relative_of(self, thing: Array) -> Array:
        """The same shape and brand, but with a band of other print and colour, like another flavour."""
        rng, (width, height) = self.rng, size_wh(thing)
        tall = int(height * rng.uniform(0.45, 0.7))
        top = int(rng.integers(height - tall))
        relative = thing.copy()
        relative[top : top + tall, :, :3] = artwork.packaging(rng, width, tall, artwork.any_colour(rng))
        return relative

    def any_thing(self) -> Array:
        return self.things[self.rng.integers(len(self.things))]

    def ground(self, size: tuple[int, int]) -> Array:
        """A photo or a plain surface."""
        rng = self.rng
        if rng.random() < 0.45:
            return self.photo(size)
        return artwork.grained(rng, *size, self._household_colour(), rng.uniform(0, 0.04), int(rng.integers(1, 9)))

    def backdrop(self, size: tuple[int, int]) -> Array:
        """Walls, furniture, papers and cables: large faces with straight edges, and small clutter."""
        rng, canvas = self.rng, self.ground(size)
        lean, clutter = rng.normal(0, 15), rng.choice([0.1, 0.7, 1.5, 2.5]) * size[0] * size[1] / 300_000
        for _ in range(rng.poisson(4 * clutter)):
            sheet = self._sheet()
            pose = self.placement(sheet, rng.random(2) * size, np.exp(rng.uniform(4.3, 6.2)), tilt=0.12)
            paste(canvas, cv2.cvtColor(sheet, cv2.COLOR_BGR2BGRA), pose)
        for _ in range(rng.poisson(24 * clutter)):
            box = (tuple(rng.random(2) * size), tuple(np.exp(rng.uniform(0.5, 5.5, 2))), lean + rng.normal(0, 8))
            artwork.fill(canvas, cv2.boxPoints(box), self._household_colour())
        for _ in range(rng.poisson(6 * clutter)):
            artwork.draw_shape(rng, canvas, rng.random(2) * size, np.exp(rng.uniform(1.5, 4)), self._household_colour())
        for _ in range(rng.poisson(5 * clutter)):
            thing = self.any_thing()
            paste(canvas, thing, self.placement(thing, rng.random(2) * size, np.exp(rng.uniform(3, 4.8))))
        return canvas

    def placement(
        self, thing: Array, centre_xy: Array, long_side_px: float, tilt: float = 0.0, angle_rad: float | None = None
    ) -> Array:
        """`scene_from_thing`, at any angle by default. `tilt` is how far each corner strays, as a share of the size."""
        size = np.array(size_wh(thing))
        corners = box_corners(0, 0, *size).astype(np.float32)
        strays = self.rng.normal(0, tilt, (4, 2)).clip(-0.2, 0.2)
        strayed = (corners + strays * size - (size - 1) / 2).astype(np.float32)
        angle_rad = self.rng.uniform(0, 2 * np.pi) if angle_rad is None else angle_rad
        pose = similarity(scale=long_side_px / size.max(), angle_rad=angle_rad, shift=centre_xy)
        placed: Array = pose @ cv2.getPerspectiveTransform(corners, strayed)
        return placed

    def turned(self, thing: Array, spread_rad: float) -> Array:
        """The thing from a little to one side: its middle slides towards its outline, and the light shifts."""
        rng, (width, height) = self.rng, size_wh(thing)
        relief = inflated(thing[..., 3]) * rng.uniform(0.3, 1) + 4 * artwork.clouds(rng, width, height, (4, 4))
        y, x = np.mgrid[:height, :width].astype(np.float32)
        turn_x, turn_y = rng.normal(0, spread_rad, 2) * (1, 0.3)
        seen = cv2.remap(thing, x - turn_x.item() * relief, y - turn_y.item() * relief, cv2.INTER_LINEAR)
        seen[..., :3] = artwork.shaded(
            seen[..., :3].copy(), 1 + rng.uniform(0, 0.14) * artwork.clouds(rng, width, height, (3, 3))
        )
        if rng.random() < 0.2:  # glare on a glossy surface
            veil = rng.uniform(0, 0.35) + rng.uniform(0, 0.25) * artwork.clouds(rng, width, height, (3, 3))
            seen[..., :3] += ((255 - seen[..., :3]) * np.clip(veil, 0, 0.9)[..., None]).astype(np.uint8)
        return seen

    def reprinted(self, thing: Array) -> Array:
        """The same design, laid out a little otherwise, as a package is beside its picture in a catalogue."""
        rng, (width, height) = self.rng, size_wh(thing)
        y, x = np.mgrid[:height, :width].astype(np.float32)
        across, down = (
            rng.uniform(0.01, 0.06) * side * artwork.clouds(rng, width, height, (1, 4)) for side in (width, height)
        )
        printed = cv2.remap(thing[..., :3], x + across, y + down, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return np.dstack([printed, thing[..., 3]])

    def partly_changed(self, thing: Array) -> Array:
        """Up to nearly half of the thing hidden, or showing something else, as another face or a new label does."""
        rng, (width, height) = self.rng, size_wh(thing)
        y, x = np.mgrid[:height, :width]
        angle = rng.uniform(0, 2 * np.pi)
        along = x / width * np.cos(angle) + y / height * np.sin(angle)
        beyond = along > np.quantile(along[thing[..., 3] > 127], rng.uniform(0.55, 0.9))
        changed = thing.copy()
        if rng.random() < 0.6:
            changed[beyond] = 0
        else:
            changed[beyond, :3] = cv2.resize(self.any_thing(), (width, height))[beyond, :3]
        return changed

    def photographed(self, scene: Array, harshness: float = 1.0, grey_share: float = 0.1) -> Array:
        """Adds what cameras and lamps add: shading, cast, glare, tone, blur, noise and compression."""
        rng, size = self.rng, size_wh(scene)
        light = rng.uniform(0, 0.25) * artwork.clouds(rng, *size, (size[0] // 150 + 1, size[1] // 150 + 1))
        scene = artwork.shaded(scene, np.exp(harshness * (light + rng.uniform(-0.8, 0.3))))
        saturation, cast = np.exp(harshness * rng.normal(-0.08, 0.25)), np.exp(harshness * rng.normal(0, 0.11, 3))
        mix = np.diag(cast) @ (saturation * np.eye(3) + (1 - saturation) / 3)
        scene = cv2.transform(scene, np.column_stack([mix, np.full(3, harshness * rng.exponential(7))]))
        gamma = np.exp(harshness * rng.normal(0, 0.15))
        scene = cv2.LUT(scene, (255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8))
        scene = cv2.GaussianBlur(scene, (0, 0), 0.3 + harshness * rng.uniform(0, 1.2))
        if rng.random() < 0.15 * harshness:  # by motion
            scene = cv2.blur(scene, rng.permutation([1, int(rng.choice([3, 5, 7]))]).tolist())
        noise = rng.integers(-128, 128, scene.shape, np.int8)
        scene = cv2.addWeighted(scene, 1, noise, rng.uniform(0, 0.065), 0, dtype=cv2.CV_8U)
        if rng.random() < grey_share:
            scene = cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY)
        return decode_picture(encode_picture(scene, ".jpg", int(rng.integers(60, 96))), cv2.IMREAD_COLOR)

    def photo(self, size: tuple[int, int]) -> Array:
        rng = self.rng
        photo = self._photos[rng.integers(len(self._photos))]
        pose = self.placement(photo, rng.random(2) * size, max(photo.shape) * np.exp(rng.uniform(-0.5, 0.8)))
        crop = warped(photo, pose, size, cv2.BORDER_REFLECT)
        return cv2.transform(crop, np.eye(3)[rng.permutation(3)] * np.exp(rng.normal(0, 0.2, (3, 1))))

    def slats(self, size: tuple[int, int]) -> Array:
        """Long shaded strips, as of frames, boards and curtains."""
        rng, widths = self.rng, np.exp(self.rng.uniform(0.5, 3.5, size[0])).astype(int)
        gains = np.repeat(rng.normal(0, rng.uniform(0.1, 0.5), len(widths)), widths)[: size[0]].astype(np.float32)
        across = cv2.GaussianBlur(gains[None], (0, 0), rng.uniform(0.5, 3))
        along = 0.15 * artwork.clouds(rng, *size, (size[0] // 25 + 1, size[1] // 120 + 1))
        return artwork.shaded(artwork.filled(*size, self._household_colour()), np.exp(across + along))

    def _sheet(self) -> Array:
        """A photo, slats, a page of print, or a bold chequered pattern."""
        rng, kind = self.rng, self.rng.random()
        if kind < 0.4:
            return self.photo((160, 120))
        if kind < 0.68:
            return self.slats((160, 120))
        if kind < 0.88:
            return artwork.packaging(rng, 160, 120, self._household_colour())
        inks = np.array([ink := self._household_colour(), artwork.contrasting_colour(rng, ink)], np.uint8)
        return cv2.resize(
            inks[rng.integers(2, size=rng.integers(4, 24, 2))], (160, 120), interpolation=cv2.INTER_NEAREST
        )

    def _household_colour(self) -> artwork.Colour:
        rng = self.rng
        if self.palette and rng.random() < 0.3:
            return self.palette[rng.integers(len(self.palette))]
        if rng.random() < 0.35:
            return artwork.any_colour(rng)
        return artwork.hsv(rng.normal(0.1, 0.2), rng.random() ** 3, rng.random())

    def _cover(self) -> Array:
        """A book or disc cover: a photo with print over it."""
        rng, size = self.rng, (int(self.rng.uniform(200, 300)), 360)
        cover = self.photo(size)
        for _ in range(rng.integers(1, 6)):
            box = (int(rng.integers(60)), int(rng.integers(320)), int(rng.integers(80, 220)), int(rng.integers(14, 70)))
            artwork.write(rng, cover, artwork.word(rng), box, artwork.any_colour(rng))
        return cv2.cvtColor(cover, cv2.COLOR_BGR2BGRA)
