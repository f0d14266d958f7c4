"""Connections to SQL engines. These names are public, for the authors of dialects."""

from rulekit.database.connections import Database, DatabaseError, open_database, optional_module
from rulekit.database.statements import SqlOptions, name_parts, select_in, select_list
from rulekit.database.stored import StoredColumn, dtype_of

__all__ = [
    "Database",
    "DatabaseError",
    "SqlOptions",
    "StoredColumn",
    "dtype_of",
    "name_parts",
    "open_database",
    "optional_module",
    "select_in",
    "select_list",
]
