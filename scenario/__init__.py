"""Describe a test once in markdown; generate it, catch drift, and run it on benches."""

__version__ = "0.1.0"
