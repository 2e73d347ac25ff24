"""Carrying out one case: rendering its steps, running them and judging the replies."""
