"""The commands, grouped by concept. Each imports what does its work only when it is called."""
