"""Evidence from a whole recording: the stages that the second pass of `best` adds."""
