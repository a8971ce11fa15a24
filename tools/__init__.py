"""Scripts for maintaining the project. They may use its private names."""
