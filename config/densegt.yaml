# Parameters for the launch files' nodes. Copy this file, take the # from what you change, and pass params_file:=.
# The values shown are the fast preset's; what is left out follows the preset. A launch argument wins over this file.
/**/labeler:
  ros__parameters:
    # Configure and activate at once. With false, a lifecycle manager does it.
    autostart: true
    # The settings file to start from.
    # preset: fast
    # nyu13, nyu40, sun3d9, or a YAML file that merges or renames them.
    # classes: nyu13
    # small, base, depth, none, or a file from `densegt train`.
    # model: small
    # A folder with the model's published backbone, in place of the hub.
    # backbone: ""
    # Where the network runs; auto prefers CUDA.
    # device: auto
    # What runs the network on a CPU; auto takes the fastest.
    # runtime: auto
    # Let the network run in 8 bits on a CPU, where that is faster.
    # int8: true
    # The most CPU threads for the network; 0 takes every core.
    # threads: 0
    # A COCO detector to add as evidence.
    # detector: none
    # DETR's folder or Mask R-CNN's file, in place of a download.
    # detector_weights: ""
    # The least score of a detection that is used.
    # detector_threshold: 0.7
    # What a detection adds to its class's score.
    # detector_weight: 0.2
    # What outlines the objects: network, sam or none.
    # objects: network
    # A folder with SAM 2.1, in place of a download.
    # sam_weights: ""
    # The new or changed share of the view that makes a keyframe; 0 takes every frame.
    # keyframe_change: 0.1
    # Offline only: views of a still, and the 3D label map's weight and cubes.
    # still_views: 1
    # map_weight: 0.0
    # voxel_m: 0.05
    # Earlier frames in the temporal term; 0 turns it off.
    # temporal_frames: 3
    # Move evidence by pose and depth where poses exist, and not by flow.
    # use_poses: true
    # Score the room's planes where they are seen, or over the whole image.
    # layout: visible
    # Added to floor, wall or ceiling on their planes.
    # layout_score: 0.03
    # The relative gain of classes that fit such a plane.
    # layout_support: 0.2
    # With the whole layout: added to furniture in front of it.
    # clutter_score: 0
    # Scores live on a grid of about 160x120 cells, times this.
    # detail: 1
    # What the graph cut's nodes are.
    # crf: superpixels
    # About how many superpixels an image is cut into.
    # superpixels: 1200
    # The Potts penalty for unlike neighbours.
    # smoothness: 0.3
    # auto takes raw where there is both raw and compressed.
    # transport: auto
    # The up axis of the poses' world; by default +z.
    # up: ""
    # Depth units per metre, if not the encoding's own.
    # depth_scale: ""
    # The frame for poses and rooms; by default map, or else the root.
    # world_frame: ""
    # Whose pose `pose` gives; by default base_link, or else the camera.
    # pose_frame: ""
    # The most seconds that a frame waits for its pose.
    # pose_wait: 0.5
    # A calibration file, in place of the colour camera's info.
    # intrinsics: ""
    # What is otherwise found from the data; see docs/rig.md.
    # rotate: auto
    # align_depth: auto
    # pair_by: auto
    # pose_axes: auto
    # trust_poses: false

/**/wireframe:
  ros__parameters:
    # Where the save and load services keep the room.
    room_file: wireframe.json
    # The most frames a second to take planes from.
    # max_rate: 6.0
    # It also takes the labeler's classes, transport and world_frame, and learns from it how to read the camera.

/**/recorder:
  ros__parameters:
    # The most memory for messages that wait for the disk.
    backlog_mb: 512
