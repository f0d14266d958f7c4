"""Learning a short first-match list of rules."""
