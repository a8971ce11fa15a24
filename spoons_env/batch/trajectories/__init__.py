"""From a batch's steps to each seat's own transitions."""
