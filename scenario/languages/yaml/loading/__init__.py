"""From the YAML of case files, shared steps and projects to checked data."""
