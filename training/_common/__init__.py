"""Checks, files and messages that every part uses. Nothing here imports torch."""
