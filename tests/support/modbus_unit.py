"""pymodbus's RTU server as unit 1, on this process's terminal. Its first register is argument 1."""

import asyncio
import logging
import os
import sys

from pymodbus.server import ModbusSerialServer
from pymodbus.simulator import DataType, SimData, SimDevice


async def serve():
    registers = SimData(0, values=[int(sys.argv[1]), 2, 3], datatype=DataType.REGISTERS)
    server = ModbusSerialServer(
        SimDevice(1, simdata=[registers]),
        port=os.ttyname(0),
        ignore_missing_devices="--answers-all" not in sys.argv,
    )
    await server.serve_forever(background=True)
    os.write(1, b"\xaa")  # opening the port has flushed it, so only now may a request come
    await asyncio.Event().wait()


logging.disable()
asyncio.run(serve())
