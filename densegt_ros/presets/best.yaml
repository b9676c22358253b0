# For training data: a larger network, SAM's outlines, and evidence fused over the whole recording.
model: base
still_views: 3
objects: sam
map_weight: 8
