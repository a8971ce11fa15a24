"""The compiled step, and the arrays that it reads and writes."""
