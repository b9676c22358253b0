# For training data: a larger network, and evidence fused over the whole recording.
model: base
still_views: 3
map_weight: 8
