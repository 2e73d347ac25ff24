"""Choosing benches, and spreading the cases of a run over them."""
