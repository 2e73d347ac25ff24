"""Choosing benches, and spreading the units of a run over them."""
