"""The record of a run, and the SQLite store that keeps it."""
