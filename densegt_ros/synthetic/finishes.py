"""Random but believable colours."""

import colorsys

import numpy as np

from densegt_ros.synthetic.mesh import Finish, Pattern

WHITE: Finish = ((0.92, 0.92, 0.9), Pattern.PLAIN)
BLACK: Finish = ((0.05, 0.05, 0.06), Pattern.PLAIN)
METAL: Finish = ((0.6, 0.62, 0.65), Pattern.PLAIN)
DAYLIGHT: Finish = ((0.85, 0.93, 1.0), Pattern.GLOW)


def _hsv(random: np.random.Generator, low: tuple[float, ...], high: tuple[float, ...]) -> tuple[float, ...]:
    return colorsys.hsv_to_rgb(*random.uniform(low, high))


def wood(random: np.random.Generator) -> Finish:
    return _hsv(random, (0.05, 0.4, 0.3), (0.1, 0.68, 0.78)), Pattern.WOOD


def fabric(random: np.random.Generator) -> Finish:
    return _hsv(random, (0, 0.1, 0.3), (1, 0.55, 0.8)), Pattern.FABRIC


def paint(random: np.random.Generator) -> Finish:
    return _hsv(random, (0.05, 0.02, 0.8), (0.6, 0.2, 0.95)), Pattern.PLAIN


def bright(random: np.random.Generator) -> Finish:
    return _hsv(random, (0, 0.15, 0.25), (1, 0.8, 0.9)), Pattern.PLAIN


def joinery(random: np.random.Generator) -> Finish:
    return wood(random) if random.random() < 0.75 else WHITE


def flooring(random: np.random.Generator, tiled: bool) -> Finish:
    if tiled:
        return _hsv(random, (0.05, 0, 0.5), (0.15, 0.25, 0.85)), Pattern.TILES
    if random.random() < 0.7:
        return wood(random)[0], Pattern.PLANKS
    return _hsv(random, (0.05, 0.05, 0.4), (0.15, 0.3, 0.7)), Pattern.FABRIC
