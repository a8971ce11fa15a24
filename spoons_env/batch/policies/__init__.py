"""Who sits in each seat, and how a batch asks the policies that need Python."""
