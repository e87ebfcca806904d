"""Who gets the server's threads, memory, connections and disk, and who is turned away.

One rule holds for each: a token may have a part, its tenant a larger part, and something is left
for everybody else. A call that is past its part waits a bounded time, or is refused with
RESOURCE_EXHAUSTED. A call meets the checks in this order:

    When                     For                  Counted in           Module
    It arrives               A place              Calls                places.py, threads.py
    Before it is decoded     Memory, if large     Bytes                turns.py
    It reads                 A connection         Seconds held         turns.py, reads.py
    It writes                Room in the queue    Operation.weight     writes.py
    A game server writes     Disk                 Bytes an hour        storage.py
    It brings a code         A connection         Calls                exchanges.py

The transports ask for the place. The other steps are in gate.py, which is the place to start
reading. Every number is in limits.py, and holds for one process. The worker passes no gate: it
bounds itself, and has connections of its own.
"""
