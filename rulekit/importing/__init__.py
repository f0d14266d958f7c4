"""Models made by other libraries."""
