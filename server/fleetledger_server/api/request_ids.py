"""The id that follows one call through its reply, the log and its trace."""

import re
from random import Random

REQUEST_ID_HEADER = "x-request-id"
TRACE_HEADER = "traceparent"

# A caller's id is echoed and logged, so it is one short word with nothing that a shell, a terminal
# or a spreadsheet obeys, and never a token or a code that went into the wrong header.
_is_acceptable = re.compile(r"(?!.*fl[ct]_)[A-Za-z0-9][A-Za-z0-9._:/=+-]{0,127}").fullmatch
# A count would tell any caller how busy the other tenants are, and `secrets` costs a system call.
_random_bytes = Random().randbytes


def request_id_for(offered: str | None) -> str:
    """The caller's own id if it is acceptable, and otherwise a new one."""
    return offered if offered and _is_acceptable(offered) else _random_bytes(8).hex()
