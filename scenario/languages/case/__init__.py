"""YAML case files."""
