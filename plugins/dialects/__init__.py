"""The built-in SQL dialects. Each engine that rulekit can reach has a file, with its driver."""

from rulekit import Dialect, hookimpl


@hookimpl
def rulekit_dialects() -> list[Dialect]:
    from . import clickhouse, duckdb, mysql, postgres, spark, sqlite, trino, warehouses

    modules = (clickhouse, duckdb, mysql, postgres, spark, sqlite, trino, warehouses)
    return [dialect for module in modules for dialect in module.DIALECTS]
