"""Carrying out one case: its actions, their judging, and masking on the way out."""
