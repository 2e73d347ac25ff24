"""A process that hosts a bench's work, so that nothing a procedure does can reach the run."""
