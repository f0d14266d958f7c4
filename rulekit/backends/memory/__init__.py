"""A table in memory."""
