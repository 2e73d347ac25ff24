"""Results held against today's suite."""
