"""One game: `Game`, a seat's `View` of it, set-ups, the move log and the format of records."""
