# Section III of Reza et al. (2020): a COCO detector and the room's layout, with no labelled indoor data.
classes: sun3d9
model: none
detector: detr
detector_weight: 1.0
keyframe_change: 0
use_poses: false
layout: whole
layout_score: 0.3
layout_support: 0
clutter_score: 0.4
detail: 4
crf: pixels
smoothness: 0.5
