"""Hosting a user's Python procedure."""
