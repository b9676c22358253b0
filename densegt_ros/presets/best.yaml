# For training data: a larger network, and evidence fused over the whole recording.
model: base
int8: false
still_views: 3
map_weight: 8
