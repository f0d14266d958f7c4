"""Dialects written from their vendors' documentation. The tests run none on its own engine."""

from decimal import Decimal

from rulekit import Dialect
from rulekit.compiler import Binding, backslashed, quoted, short_double

from .limits import DIGITS_38, FINITE, INT64


def _national(text: str) -> str:
    return quoted(text, "NCHAR({})", " + ", "N")


def _bigquery_decimal(value: Decimal) -> str:
    fits_numeric = int(value.as_tuple().exponent) >= -9 and value.adjusted() < 29
    return f"{'NUMERIC' if fits_numeric else 'BIGNUMERIC'} '{value:f}'"


def _snowflake_threshold(value: float) -> str:
    text = short_double(value)
    return f"'{value!r}'::FLOAT" if "e" in text else text


def _oracle_double(value: float) -> str:
    """The exponent of a literal must lie between -130 and 125."""
    if not value or 1e-130 <= abs(value) < 1e126:
        return f"{value!r}d"
    exponent = int(Decimal(repr(value)).as_tuple().exponent)  # no decimal mark, which varies by locale
    return f"TO_BINARY_DOUBLE('{Decimal(repr(value)).scaleb(-exponent)}e{exponent}')"


def _trino_decimal(value: Decimal) -> str:
    return f"DECIMAL '{value:f}'"


DIALECTS = [
    Dialect(
        "sqlserver",
        "SQL Server and Azure SQL (not run by the tests).",
        quotes="[]",
        bad_name=r"\A\Z|\x00|(?s:.{129})",
        max_name_bytes=512,
        literals={
            "text": _national,
            "date": "CAST('{}' AS DATE)",
            "datetime": "CAST('{}' AS DATETIME2)",
            "zoned": "CAST('{} +00:00' AS DATETIMEOFFSET)",
        },
        # Every collation ignores trailing spaces, so a full stop goes after both sides.
        constants={"text": lambda text: _national(text + ".")},
        # The cast is for uniqueidentifier, text and ntext, which have no +.
        operands={"text": "(CAST({} AS NVARCHAR(MAX)) + N'.') COLLATE Latin1_General_100_BIN2"},
        has_booleans=False,
        ranges={"integer": DIGITS_38, "float": FINITE},
        max_nesting=8,  # of the ten that it takes, two are left to the statement around it
        max_constants=30_000,
        functions={"substring": "SUBSTRING({}, {}, {})"},
        concatenate=" +".join,
        binding=Binding(),
    ),
    Dialect(
        "bigquery",
        "BigQuery (not run by the tests).",
        quotes="``",
        name_escapes={"\\": "\\\\", "`": "\\`", "\n": "\\n", "\r": "\\r"},
        bad_name=r"\A\Z|\x00|(?s:.{301})",
        max_name_bytes=1200,
        literals={
            "float": repr,
            "text": backslashed,
            "decimal": _bigquery_decimal,
            "datetime": "DATETIME '{}'",
        },
        # Neither of these types compares with the other, and a loaded file may have become either.
        operands={"datetime": "CAST({} AS DATETIME)", "zoned": "CAST({} AS TIMESTAMP)"},
        collated="COLLATE({}, '')",
        nan_tests=("IS_NAN({})", "NOT IS_NAN({})"),
        nan_is_greatest=False,
        ranges={"integer": INT64},
        max_bytes=1_000_000,
        max_view_bytes=256_000,
        binding=Binding(),
        table_alias=True,
        view_needs_schema=True,
    ),
    Dialect(
        "snowflake",
        "Snowflake (not run by the tests).",
        case_sensitive=True,
        literals={
            "float": "'{!r}'::FLOAT",
            "text": backslashed,
            "datetime": "'{}'::TIMESTAMP_NTZ",
            "zoned": "'{} +00:00'::TIMESTAMP_TZ",
        },
        constants={"float": _snowflake_threshold},
        collated="COLLATE({}, 'utf8')",
        nan_tests=("{} = 'NaN'::FLOAT", "{} <> 'NaN'::FLOAT"),
        ranges={"integer": DIGITS_38},
        upper_case_tables=True,
        max_list=16_384,
        max_bytes=1_000_000,
    ),
    Dialect(
        "trino",
        "Trino (not run by the tests).",
        literals={
            "integer": lambda value: str(value) if INT64[0] <= value <= INT64[1] else f"DECIMAL '{value}'",
            "decimal": _trino_decimal,
            "zoned": "TIMESTAMP '{} UTC'",
        },
        nan_tests=("is_nan({})", "NOT is_nan({})"),
        nan_is_greatest=False,
        ranges={"integer": DIGITS_38},
        binding=Binding(
            "transform(ARRAY[ARRAY[{items}]], rulekit_sums -> {body})[1]", "{value}", "rulekit_sums[{n}]"
        ),
        # A CASE becomes one method of the JVM. On Trino 434 it was full at 800 to 1,200 comparisons, by
        # the model's shape; 400 arms ran, and 600 overflowed the stack.
        max_comparisons=700,
        max_arms=400,
        max_bytes=260_000,  # Athena, which runs Trino, takes 256 KiB
    ),
    Dialect(
        "oracle",
        "Oracle 12.2 and later (not run by the tests).",
        bad_name=r'\A\Z|[\x00"]',
        max_name_bytes=128,
        case_sensitive=True,
        literals={"float": _oracle_double, "zoned": "TIMESTAMP '{} +00:00'"},
        operands={"date": "TRUNC({})"},  # a DATE holds a time of day too
        nan_tests=("{} IS NAN", "{} IS NOT NAN"),
        has_booleans=False,
        ranges={"integer": DIGITS_38},
        bad_text=r"\A\Z",  # empty text is NULL
        max_list=1000,
        max_arms=32_000,
        qualified_star=True,
        upper_case_tables=True,
    ),
]
