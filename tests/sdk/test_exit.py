"""A client goes on working while its process winds down."""

import subprocess
import sys

from grpc import StatusCode

PROGRAM = """
import asyncio, atexit, sys, threading
from fleetledger import AsyncClient, Client, Role, Sale

def play(client, name):
    client.record.future(Sale(name, "ada", "GEM", 1))
    client.settle()
    client.create_token(Role.READER)
    client.close()
    print(name)

async def play_async():
    async with AsyncClient(sys.argv[1], "token") as client:
        await client.settle()
    print("asyncio")

def after_main(client):
    threading.main_thread().join()
    play(client, "thread")
    asyncio.run(play_async())

atexit.register(lambda: play(for_atexit, "atexit"))
for_atexit = Client(sys.argv[1], "token")
threading.Thread(target=after_main, args=[Client(sys.argv[1], "token")]).start()
"""
CARELESS = """
import sys
from fleetledger import Client, Sale

Client(sys.argv[1], "token").record.future(Sale("last", "ada", "GEM", 1))
"""


def run(program, server):
    command = [sys.executable, "-c", program, server.address]
    return subprocess.run(command, capture_output=True, text=True, timeout=25, check=True)


def test_calls_and_close_work_after_the_main_thread_has_ended(server):
    done = run(PROGRAM, server)
    assert done.stdout.split() == ["thread", "asyncio", "atexit"], done.stderr


def test_a_process_that_ends_without_closing_still_delivers_its_calls(server):
    server.script += [StatusCode.UNAVAILABLE] * 2
    run(CARELESS, server)
    assert server.batches() == [("BatchRecord", ["last"])] * 3
