"""The scene's objects: what keyframes saw of them, which of those are one, and their boxes."""
