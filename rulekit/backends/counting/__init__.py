"""Counting that is not particular to one backend: most of it is common to streaming and SQL."""
