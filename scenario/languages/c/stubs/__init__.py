"""Writing a new C test that fits its suite."""
