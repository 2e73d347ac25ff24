"""Commands, and the drivers that carry them out. Knows nothing of the rest."""
