"""A keyframe's objects, their ids from keyframe to keyframe, and their masks in the frames between."""
