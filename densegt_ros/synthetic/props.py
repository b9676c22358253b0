"""Built-in small objects and wall hangings. As with furniture, each fills its size and faces -y."""

import numpy as np
from numpy.random import Generator

from densegt_ros.synthetic.finishes import BLACK, METAL, WHITE, bright, fabric, wood
from densegt_ros.synthetic.furniture import row_of_books
from densegt_ros.synthetic.mesh import Mesh, Pattern, box, cushion, cylinder, join, lathe, sheet


def lamp(random: Generator, w: float, d: float, h: float) -> Mesh:
    shade = min(0.4 * h, 0.3)
    belly = 0.08 if h > 1 else random.uniform(0.1, 0.55)
    stem = lathe((0, 0, 0), (w, d, h - shade), (0, 0, 0.6, 0, 0.6, 0.03, 0.08, 0.06, belly, 0.4, 0.08, 1), wood(random))
    return join([stem, lathe((0, 0, h - shade), (w, d, shade), (1, 0, 0.6, 1), ((0.95, 0.88, 0.7), Pattern.GLOW))])


def ceiling_lamp(random: Generator, w: float, d: float, h: float) -> Mesh:
    return lathe((0, 0, 0), (w, d, h), (0, 0, 0.6, 0.15, 0.9, 0.55, 1, 1), ((1, 0.97, 0.88), Pattern.GLOW))


def screen(random: Generator, w: float, d: float, h: float) -> Mesh:
    glass = ((0.1, 0.12, 0.16), Pattern.PLAIN)
    stand = [box((0, 0, 0), (0.4 * w, d, 0.02), BLACK), box((0, 0.03, 0), (0.08, 0.03, 0.2), BLACK)]
    panel = [box((0, 0, 0.08), (w, 0.04, h - 0.08), BLACK), box((0, -0.02, 0.1), (w - 0.04, 0.004, h - 0.12), glass)]
    return join(stand + panel)


def books(random: Generator, w: float, d: float, h: float) -> Mesh:
    if h > 0.17:
        return join(row_of_books(random, -w / 2, w / 2, 0, 0, h))
    floors = np.linspace(0, h, 4)
    return join(
        box((*random.uniform(-0.01, 0.01, 2), z), (w - 0.02, d - 0.02, h / 3), bright(random)) for z in floors[:3]
    )


def vessel(random: Generator, w: float, d: float, h: float) -> Mesh:
    """Bottles, vases, cups and bowls."""
    radii = [0, *random.uniform((0.5, 0.8, 0.5, 0.2, 0.2), (1, 1, 1, 0.9, 0.9)), 0]
    return lathe((0, 0, 0), (w, w, h), np.c_[radii, (0, 0, 0.3, 0.6, 0.8, 1, 0.9)].ravel(), bright(random))


def carton(random: Generator, w: float, d: float, h: float) -> Mesh:
    return box((0, 0, 0), (w, d, h), ((0.65, 0.5, 0.33), Pattern.PLAIN) if w > 0.3 else bright(random))


def pillow(random: Generator, w: float, d: float, h: float) -> Mesh:
    return cushion((0, 0, 0), (w, d, h), fabric(random), 0.5)


def heap(random: Generator, w: float, d: float, h: float) -> Mesh:
    """Clothes and bags."""
    lump = cushion((0, 0, 0), (w, d, h), fabric(random), 0.35)
    lump.vertices[:] += 0.15 * h * np.sin(lump.vertices @ random.normal(0, 14, (3, 3)))
    return lump


def plant(random: Generator, w: float, d: float, h: float) -> Mesh:
    pot = lathe((0, 0, 0), (w / 2, w / 2, h / 4), (0, 0, 0.7, 0, 1, 1, 0, 0.9), ((0.6, 0.33, 0.2), Pattern.PLAIN))
    tips = random.uniform((-w / 2, -w / 2, 0.4 * h), (w / 2, w / 2, h), (70, 1, 3))
    leaves = (tips * [[1], [0.8], [0.8]] + random.normal(0, w / 12, (70, 3, 3))).reshape(-1, 3)
    foliage = Mesh.of(leaves, np.arange(210).reshape(-1, 3), ((0.2, 0.45, 0.17), Pattern.FABRIC))
    return join([pot, cylinder((0, 0, 0), (0.015, 0.015, 0.7 * h), wood(random)), foliage])


def rug(random: Generator, w: float, d: float, h: float) -> Mesh:
    return join([box((0, 0, 0), (w, d, h / 2), fabric(random)), box((0, 0, 0), (w - 0.2, d - 0.2, h), fabric(random))])


def _framed(w: float, d: float, h: float, frame: tuple, face: tuple) -> Mesh:
    return join([box((0, 0.002, 0), (w, d - 0.004, h), frame), box((0, 0, 0.035), (w - 0.07, d, h - 0.07), face)])


def picture(random: Generator, w: float, d: float, h: float) -> Mesh:
    return _framed(w, d, h, wood(random) if random.random() < 0.5 else BLACK, (bright(random)[0], Pattern.ART))


def whiteboard(random: Generator, w: float, d: float, h: float) -> Mesh:
    return _framed(w, d, h, METAL, WHITE)


def mirror(random: Generator, w: float, d: float, h: float) -> Mesh:
    return _framed(w, d, h, METAL, ((0.7, 0.78, 0.8), Pattern.PLAIN))


def drape(random: Generator, w: float, d: float, h: float) -> Mesh:
    """Curtains and towels."""
    x = np.linspace(-w / 2, w / 2, max(round(w / 0.015), 8))
    y = d / 2 * np.sin(x * random.uniform(30, 55) + 1.5 * np.sin(x * 11))
    vertices = np.vstack([np.c_[x, y * spread, np.full_like(x, z)] for z, spread in ((0, 1), (h, 0.6))])
    return sheet(vertices, np.arange(len(vertices)).reshape(2, -1), fabric(random))


def blinds(random: Generator, w: float, d: float, h: float) -> Mesh:
    return join(box((0, 0, z), (w, d, 0.036), WHITE) for z in np.arange(0, max(h - 0.036, 0.01), 0.05))
