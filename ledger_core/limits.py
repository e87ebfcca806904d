"""The limits that a request must keep to. docs/limits.md lists them for users."""

UNIT = 1_000_000
INT64_MAX = 2**63 - 1
MAX_AMOUNT_MICROS = 10**15
MAX_BALANCE_MICROS = 10**18
WHOLE_BASIS_POINTS = 10_000

MAX_ID_BYTES = 256
MAX_NOTE_BYTES = 1024
MAX_METADATA_PAIRS = 16
MAX_METADATA_BYTES = 2048
MAX_SHARES = 16
MAX_LEGS = 256
# A receipt lists every refund, so a game server may not cut an order into endless pieces.
MAX_PARTIAL_REFUNDS = 1_000
MAX_BATCH_ITEMS = 1_000
MAX_QUANTITY = 1_000
MAX_OFFER_GRANTS = 16
MAX_GRANTS = 256
MAX_ITEM_COUNT = 10**9
# A line lists the lots that it took.
MAX_DEBIT_LOTS = 10_000
# How many of a wallet's lots a caller's commit expires. The worker does the rest.
MAX_EXPIRED_IN_PASSING = 16
# In each of a line's two lists of lots in a reply, so that any line fits a page.
MAX_LISTED_MOVES = 4_000
DEFAULT_PAGE_SIZE = 100
MAX_PAGE_SIZE = 1_000
# A page of long lines ends early, so that it fits the 4 MiB that gRPC clients accept by default.
MAX_PAGE_BYTES = 3 * 1024 * 1024

# 8,192 times the largest amount still fits int64, so every account's net is a single entry.
MAX_SESSION_MOVEMENTS = 8_192
# Settle holds a journal in memory, so the call that takes one past this size seals it.
MAX_SESSION_BYTES = 4 * 1024 * 1024
MAX_CHUNK_ACCOUNTS = 256
MAX_DRAIN_SHARES = 10_000
MAX_SHARDS = 128

# Durations and times are in microseconds.
SECOND = 1_000_000
MINUTE = 60 * SECOND
DAY = 24 * 60 * MINUTE
MAX_TTL = 30 * DAY
MAX_PERIOD = 366 * DAY
# For what the API leaves open-ended: a token's life, a waiting period or a refund window.
MAX_DURATION = 36_500 * DAY
MAX_MONTHS = 12
MAX_ITEM_DURATION = 3_650 * DAY
# The last microsecond of the year 9999.
END_OF_TIME = 253_402_300_799_999_999
