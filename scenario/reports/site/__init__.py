"""The published spec: a static site of the packages, the tests and their results."""
