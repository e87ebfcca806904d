"""The numbers of admission, each for one process. docs/limits.md lists them for users."""

# Calls in progress, for each transport. A lane may have five sixths, and a token two thirds.
PLACES = 384
# The console has its own, and a page holds one for all of its calls.
CONSOLE_PLACES = 48
# For each lane that needs no good token. Together they fit in what a full lane leaves.
NARROW_LANE_PLACES = 12
LANE_WAITING_CALLS = 4_096
# Past this, a lane gets in only if it has no call waiting.
WAITING_CALLS = 8_192
# Up to this, a token's only call gets in whatever else waits, so a whole fleet may call at once.
FLEET_WAITING_CALLS = 16_384

# Codes that are being exchanged at once. They share a small pool with the checking of tokens.
EXCHANGE_CONNECTIONS = 1

# Decoding can make a request fifty times its size. Small ones are bounded by the places.
LARGE_REQUEST_BYTES = 32 * 1024
TOKEN_REQUEST_BYTES = 4 * 1024 * 1024
TOTAL_REQUEST_BYTES = 10 * 1024 * 1024
# Each waiting request holds a place, which other callers need too.
TOKEN_WAITING_REQUESTS = 16

# The longest wait for a turn, at memory or at a connection.
TURN_WAIT_SECONDS = 10.0
# A turn counts against its token and tenant half as much after each such time.
USE_HALF_LIFE_SECONDS = 5.0
# A read that keeps Python busy for this long holds up every other thread of the process.
COSTLY_READ_CPU_SECONDS = 0.01
# For this long afterwards, the token's calls of that method go one at a time.
COSTLY_READ_MEMORY_SECONDS = 5.0
# How often a call that waits or reads is checked for a caller who has gone.
CHECK_CALLER_SECONDS = 0.1

# Writes in flight, by Operation.weight. The write that crosses a limit still gets in.
TOKEN_WEIGHT = 16_384
TENANT_WEIGHT = 32_768
TOTAL_WEIGHT = 65_536
# Past the last two, callers with little in flight still get in, so that no flood locks them out.
CEILING_WEIGHT = 2 * TOTAL_WEIGHT
# About one commit's worth.
LITTLE_WEIGHT = 1_024
