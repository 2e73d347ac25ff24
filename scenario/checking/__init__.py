"""Aligning two step trees, and reporting the difference."""
