"""Generated rooms with exact labels."""
