"""Talking to a device on an open port: reading it always, and cutting its stream into replies."""
