"""Ranges of values, and conversions, that several engines share."""

import sys

INT64 = (-(2**63), 2**63 - 1)
DIGITS_38 = (1 - 10**38, 10**38 - 1)
FINITE = (-sys.float_info.max, sys.float_info.max)  # and so never NaN

ZONE_CONVERSIONS = {
    "text to zoned": "CAST({0} AS TIMESTAMPTZ)",
    "drop zone": "({0} AT TIME ZONE {1})",
    "add zone": "({0} AT TIME ZONE {1})",
}
