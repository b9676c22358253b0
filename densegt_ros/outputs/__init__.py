"""What a run writes: the folder, the report, pictures and bags."""
