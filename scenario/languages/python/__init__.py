"""Python procedures."""
