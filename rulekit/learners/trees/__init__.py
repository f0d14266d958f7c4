"""Learning a tree."""
