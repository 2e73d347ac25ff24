"""A device that answers at once and counts what it is asked, on a pseudo-terminal and on TCP."""

import os
import socket
import threading
import tty
from collections import Counter


class Device:
    """Answers `PING x` with `PONG x`, and `PAD n x` with `PONG x` padded to n bytes."""

    def __init__(self):
        master, slave = os.openpty()  # the slave stays open, so the device outlives each user
        tty.setraw(slave)
        listener = socket.create_server(("127.0.0.1", 0))
        self.port, self.url = os.ttyname(slave), f"socket://127.0.0.1:{listener.getsockname()[1]}"
        self.requests = Counter()
        threading.Thread(target=self.serve, args=[master], daemon=True).start()
        threading.Thread(target=self.listen, args=[listener], daemon=True).start()

    def listen(self, listener):
        while True:
            self.serve(listener.accept()[0].detach())

    def serve(self, descriptor):
        with open(descriptor, "rb") as lines, open(descriptor, "wb", closefd=False) as replies:
            for line in lines:
                *size, case, number = line.split()[1:]
                self.requests[case, number] += 1
                reply = b"PONG %s %s" % (case, number)
                replies.write(reply.ljust(int(size[0]) if size else 0, b".") + b"\n")
                replies.flush()
