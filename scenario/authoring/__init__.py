"""Everything that writes to a suite."""
