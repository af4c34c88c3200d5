"""usage: client.py ADDRESS PORT

Asks a web server without pause, on a new connection each time and with no retry. On SIGTERM it prints a tally.
"""

import signal
import socket
import sys
import threading

stopping = threading.Event()
signal.signal(signal.SIGTERM, lambda *_: stopping.set())
answered, lost, pods = 0, 0, set()
while not stopping.is_set():
    try:
        with socket.create_connection((sys.argv[1], int(sys.argv[2])), timeout=30) as server:
            server.sendall(b"GET / HTTP/1.0\r\n\r\n")
            pods.add(server.makefile().read().split("Hello from ")[1])
        answered += 1
    except (OSError, IndexError) as error:
        lost += 1
        print(f"lost one: {error!r}", flush=True)
print(f"answered {answered}, lost {lost}, by {len(pods)} pods")
