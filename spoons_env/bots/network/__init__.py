"""The network `moves` in compiled code, so that it plays without torch."""
