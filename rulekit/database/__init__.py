"""Connections to SQL engines. These names are public, for the authors of dialects."""

from rulekit.database.connections import Database, DatabaseError, open_database, optional_module

__all__ = ["Database", "DatabaseError", "open_database", "optional_module"]
