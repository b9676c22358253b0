"""Sparse sets of cubes: a hash table from a cube's coordinates to its row in other arrays."""

import numpy as np

from densegt_ros.util.jit import kernel

_EMPTY = -1
_BITS = 21
_SCATTER = 0x2545F4914F6CDD1D


def cubes_of(points: np.ndarray, side_m: float) -> np.ndarray:
    """(n, 3) the coordinates of the cube that each point lies in."""
    return np.floor(points / side_m).astype(np.int64)


def with_rows(rows: np.ndarray, count: int) -> np.ndarray:
    """`rows`, or a copy with room for `count` of them. The added ones are zero."""
    if count <= len(rows):
        return rows
    larger = np.zeros((1 << count.bit_length(), *rows.shape[1:]), rows.dtype)
    larger[: len(rows)] = rows
    return larger


class CubeSet:
    """Numbers cubes in the order in which they come. Kernels look them up in `table` with `row_of`."""

    def __init__(self) -> None:
        self._count = 0
        self._cubes = np.zeros((1, 3), np.int64)
        self.table = _table_of(self.cubes, len(self._cubes))

    def __len__(self) -> int:
        return self._count

    @property
    def cubes(self) -> np.ndarray:
        return self._cubes[: self._count]

    def add(self, cubes: np.ndarray) -> np.ndarray:
        """The row of each of (n, 3) cubes, whether it is new or not."""
        cubes = np.ascontiguousarray(cubes, np.int64)
        rows = np.empty(len(cubes), np.int64)
        done = 0
        while True:
            self._count, added = _add(self.table, self._cubes, self._count, cubes[done:], rows[done:])
            done += added
            if done == len(cubes):
                return rows
            self._cubes = with_rows(self._cubes, self._count + 1)
            self.table = _table_of(self.cubes, len(self._cubes))

    def rows(self, cubes: np.ndarray) -> np.ndarray:
        """The row of each of (n, 3) cubes; negative for one that is not in the set."""
        return _rows(self.table, np.ascontiguousarray(cubes, np.int64))

    def groups(self, kinds: np.ndarray) -> np.ndarray:
        """A number for each row. Cubes of one kind that touch share one, and those of a negative kind get -1."""
        return _groups(self.table, self.cubes, kinds)


class PointSet:
    """Keeps the first point in each cube, so that memory follows the space seen and not the frames."""

    def __init__(self, side_m: float) -> None:
        self._side_m = side_m
        self._cubes = CubeSet()
        self._points = np.zeros((0, 3))

    def add(self, points: np.ndarray) -> None:
        known = len(self._cubes)
        rows = self._cubes.add(cubes_of(points, self._side_m))
        is_new = rows >= known
        new_rows, firsts = np.unique(rows[is_new], return_index=True)
        self._points = with_rows(self._points, len(self._cubes))
        self._points[new_rows] = points[is_new][firsts]

    @property
    def points(self) -> np.ndarray:
        return self._points[: len(self._cubes)]


@kernel
def row_of(table: np.ndarray, x: int, y: int, z: int) -> int:
    """Negative for a cube that is not in the set."""
    return int(table[_slot_of(table, _key_of(x, y, z)), 1])


@kernel
def _rows(table: np.ndarray, cubes: np.ndarray) -> np.ndarray:
    rows = np.empty(len(cubes), np.int64)
    for place in range(len(cubes)):
        rows[place] = row_of(table, cubes[place, 0], cubes[place, 1], cubes[place, 2])
    return rows


@kernel
def _key_of(x: int, y: int, z: int) -> int:
    """Coordinates wrap round after two million cubes."""
    mask = (1 << _BITS) - 1
    return (x & mask) << 2 * _BITS | (y & mask) << _BITS | (z & mask)


@kernel
def _slot_of(table: np.ndarray, key: int) -> int:
    """Where `key` is, or where it would go."""
    last = len(table) - 1
    slot = ((key ^ key >> 31) * _SCATTER >> 24) & last
    while table[slot, 0] != key and table[slot, 0] != _EMPTY:
        slot = (slot + 1) & last
    return slot


@kernel
def _table_of(cubes: np.ndarray, capacity: int) -> np.ndarray:
    """(slots, 2) of key and row. `capacity` is a power of two."""
    table = np.full((2 * capacity, 2), _EMPTY, np.int64)
    for row in range(len(cubes)):
        key = _key_of(cubes[row, 0], cubes[row, 1], cubes[row, 2])
        slot = _slot_of(table, key)
        table[slot, 0] = key
        table[slot, 1] = row
    return table


@kernel
def _add(table: np.ndarray, known: np.ndarray, count: int, cubes: np.ndarray, rows: np.ndarray) -> tuple[int, int]:
    """Stops when `known` is full. Returns its new count, and how many of `cubes` have their rows."""
    for index in range(len(cubes)):
        key = _key_of(cubes[index, 0], cubes[index, 1], cubes[index, 2])
        slot = _slot_of(table, key)
        if table[slot, 0] == _EMPTY:
            if count == len(known):
                return count, index
            table[slot, 0] = key
            table[slot, 1] = count
            for axis in range(3):
                known[count, axis] = cubes[index, axis]
            count += 1
        rows[index] = table[slot, 1]
    return count, len(cubes)


@kernel
def _groups(table: np.ndarray, cubes: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    groups = np.full(len(cubes), -1)
    count = 0
    for first in range(len(cubes)):
        if kinds[first] < 0 or groups[first] >= 0:
            continue
        groups[first] = count
        waiting = [first]
        while waiting:
            x, y, z = cubes[waiting.pop()]
            for dx, dy, dz in np.ndindex(3, 3, 3):
                row = row_of(table, x + dx - 1, y + dy - 1, z + dz - 1)
                if row >= 0 and groups[row] < 0 and kinds[row] == kinds[first]:
                    groups[row] = count
                    waiting.append(row)
        count += 1
    return groups
