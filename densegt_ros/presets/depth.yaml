# After SceneNet: labels from depth alone, for dark rooms and cameras without colour.
model: depth
objects: none
