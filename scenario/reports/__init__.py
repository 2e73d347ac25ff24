"""Findings and results as text, JSON, JUnit and HTML."""
