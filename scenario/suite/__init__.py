"""Settings, the root, and finding tests and their implementations."""
