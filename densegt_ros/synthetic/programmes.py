"""What each type of room may hold, and which pieces form groups."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Programme:
    """Each of `optional` is drawn by how often its class is seen with the `key` class."""

    key: str
    side_m: tuple[float, float]
    required: tuple[str, ...]
    optional: tuple[str, ...]
    hangings: tuple[str, ...] = ("picture",)


_ODDMENTS = ("plant", "bin", "box", "bag", "floor lamp")
PROGRAMMES = {
    "bedroom": Programme(
        "bed", (3.6, 5.2), ("bed",), ("dresser", "dresser", "wardrobe", "desk", "bookshelf", "armchair", *_ODDMENTS)
    ),
    "office": Programme(
        "desk",
        (3.6, 6.2),
        ("desk", "desk"),
        ("desk", "bookshelf", "bookshelf", "cabinet", "cabinet", "wardrobe", "table", "sofa", *_ODDMENTS),
        ("picture", "whiteboard"),
    ),
    "kitchen": Programme(
        "refrigerator",
        (3.6, 5.2),
        ("counter", "refrigerator", "stove"),
        ("counter", "table", "table", "wardrobe", "bin"),
    ),
    "living room": Programme(
        "sofa",
        (4.2, 6.2),
        ("sofa", "tv stand"),
        ("sofa", "armchair", "armchair", "table", "bookshelf", "cabinet", *_ODDMENTS),
    ),
    "bathroom": Programme(
        "toilet", (2.5, 3.4), ("toilet", "vanity"), ("bathtub", "bathtub", "sink", "bin"), ("towel", "towel", "mirror")
    ),
}

FREE_STANDING = ("table", "armchair")
# These need clear floor in front of them.
OPENED = ("dresser", "wardrobe", "cabinet", "counter", "vanity", "stove", "bookshelf", "refrigerator", "toilet", "sink")

# For each anchor, its companions: kind; the side it is on (x, y) and its place along that side, from -1 to 1;
# its heading in quarter turns; and the widest gap in metres.
GROUPS: dict[str, list[tuple[str, tuple[int, int], float, int, float]]] = {
    "bed": [("night stand", (-1, 0), 1, 0, 0.1), ("night stand", (1, 0), 1, 0, 0.1)],
    "desk": [("office chair", (0, -1), -0.3, 2, 0.12)],
    "sofa": [("coffee table", (0, -1), 0, 0, 0.55), ("side table", (1, 0), 1, 0, 0.1)],
    "table": [
        *(("chair", (0, y), along, 1 - y, 0.06) for y in (-1, 1) for along in (-0.8, 0.8)),
        ("chair", (-1, 0), 0, 1, 0.06),
        ("chair", (1, 0), 0, 3, 0.06),
    ],
}

_CLUTTER = ("vessel", "vessel", "gadget", "gadget", "books", "box", "paper")
# What rests on each kind: those always tried first, then those to draw more from, and the most to draw.
RESTING: dict[str, tuple[tuple[str, ...], tuple[str, ...], int]] = {
    "bed": ((), ("clothes", "pillow", "pillow", "bag"), 3),
    "sofa": ((), ("pillow", "pillow", "clothes"), 3),
    "night stand": (("lamp",), _CLUTTER, 2),
    "side table": (("lamp",), _CLUTTER, 2),
    "desk": (("monitor",), (*_CLUTTER, "lamp", "books", "paper"), 10),
    "tv stand": (("television",), _CLUTTER, 3),
    "dresser": ((), (*_CLUTTER, "television", "lamp", "clothes"), 7),
    "counter": ((), ("vessel", "gadget"), 12),
    "vanity": ((), ("vessel",), 4),
    **dict.fromkeys(("table", "coffee table", "cabinet", "bookshelf", "wardrobe", "refrigerator"), ((), _CLUTTER, 5)),
}
