"""A batch as bytes, and back."""
