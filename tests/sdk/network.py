"""Loopback stand-ins for a replica that freezes and for a name server that fails."""

import socket
import struct
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer, UDPServer

HOST = "127.0.0.1"


class _Background:
    def __enter__(self):
        self.address = f"{HOST}:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Relay(_Background, ThreadingTCPServer):
    """Once frozen it still accepts and reads, as a stopped process's kernel does."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__((HOST, 0), BaseRequestHandler)
        self._port = port
        self.frozen = False
        self.swallowed = b""
        self.hung_up = threading.Event()

    def finish_request(self, client, _):
        with socket.create_connection((HOST, self._port)) as server:
            threading.Thread(target=self._copy, args=[server, client], daemon=True).start()
            self._copy(client, server)
            self.hung_up.set()

    def _copy(self, source, target):
        with suppress(OSError):
            target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                if self.frozen:
                    self.swallowed += data
                else:
                    target.sendall(data)


class NameServer(_Background, UDPServer):
    """Gives ledger.test the loopback address, once it has denied that name `failures` times."""

    def __init__(self, failures):
        super().__init__((HOST, 0), BaseRequestHandler)
        self.failures = failures

    def target(self, port):
        return f"dns://{self.address}/ledger.test.:{port}"

    def finish_request(self, request, sender):
        query, connection = request
        question = query[12 : query.index(b"\0", 12) + 5]
        answer = b""
        if question.lower() == b"\6ledger\4test\0\0\1\0\1":
            self.failures -= 1
            if self.failures < 0:
                answer = struct.pack("!HHHIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(HOST)
        flags = 0x8180 if self.failures < 0 else 0x8183  # The second is "no such name".
        header = query[:2] + struct.pack("!HHHHH", flags, 1, bool(answer), 0, 0)
        connection.sendto(header + question + answer, sender)
