"""Extractors and matchers."""
