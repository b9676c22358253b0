# SceneNet's 11 classes: its 13, with books and pictures counted as objects.
base: nyu13
classes:
  bed: [bed]
  ceiling: [ceiling]
  chair: [chair]
  floor: [floor]
  furniture: [furniture]
  objects: [objects, books, picture]
  sofa: [sofa]
  table: [table]
  tv: [tv]
  wall: [wall]
  window: [window]
