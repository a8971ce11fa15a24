"""The rules, as compiled functions over one fixed-size record per game. Not public."""
