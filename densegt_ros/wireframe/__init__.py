"""The room: found from planes or clicks, and drawn into every frame."""
