"""Planning a run, carrying it out and recording it."""
