"""Writes the packaged graphs without weights. Run it after changing a network's layers.

usage: python scripts/export_graphs.py
"""

from densegt_ros.models.assembly import PIECES
from densegt_ros.models.pytorch.pieces import write_pieces

write_pieces(PIECES)
