"""Training loops and scoring."""
