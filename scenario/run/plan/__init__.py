"""From the suite and what was asked for to cases."""
