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


def _redshift_text(text: str) -> str:
    return quoted(text.replace("\\", "\\\\"))


def _hive_text(text: str) -> str:
    """Its clients substitute ${name}, and some end a statement at a semicolon, even inside a string."""
    return backslashed(text, "\\u{:04x}".format).replace("${", "\\u0024{").replace(";", "\\u003b")


DIALECTS = [
    Dialect(
        "sqlserver",
        "SQL Server and Azure SQL (not run by the tests).",
        replace_view="CREATE OR ALTER VIEW {0}",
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
        "BigQuery (run by the tests on ZetaSQL, not on BigQuery).",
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
        "redshift",
        "Amazon Redshift (not run by the tests).",
        max_name_bytes=127,
        literals={
            "float": "CAST('{!r}' AS DOUBLE PRECISION)",
            "text": _redshift_text,
            "zoned": "CAST('{}+00:00' AS TIMESTAMPTZ)",
        },
        # Comparisons ignore trailing spaces, so a full stop goes after both sides.
        constants={"text": lambda text: _redshift_text(text + ".")},
        operands={"text": "({} || '.')"},
        collated="COLLATE({} || '.', 'case_sensitive')",
        without_nan="CASE WHEN CAST({0} AS VARCHAR) <> 'NaN' THEN {0} END",
        ranges={"integer": DIGITS_38},
        bad_text="\x00",
        functions={"substring": "SUBSTRING({}, {}, {})"},
        max_bytes=16_000_000,
    ),
    Dialect(
        "hive",
        "Apache Hive 3 and later (not run by the tests).",
        quotes="``",
        bad_name=r"\A\Z|[\x00.:]|\$\{",
        literals={
            "float": "CAST('{!r}' AS DOUBLE)",  # a plain literal is a DECIMAL
            "integer": lambda value: str(value) if INT64[0] < value <= INT64[1] else f"{value}BD",
            "decimal": "{}BD",
            "text": _hive_text,
            "zoned": "CAST('{} UTC' AS TIMESTAMP WITH LOCAL TIME ZONE)",
        },
        without_nan="IF(CAST({0} AS STRING) = 'NaN', NULL, {0})",
        ranges={"integer": DIGITS_38},
        concatenate=lambda texts: f"CONCAT({','.join(texts)})",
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
