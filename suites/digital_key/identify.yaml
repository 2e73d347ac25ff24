# A case file may stand alone: it then holds the capability too, and needs no markdown.
id: tc.identify
title: Identify the rig
description: The rig answers, and its firmware is one that these cases were written for.
category: bench
preconditions: [The rig is powered and attached]
acceptance: The firmware is of the 2.x series, at each speed that the rig supports
suite: [smoke]
matrix:
  SERIAL_BAUDRATE: [9600, 115200]

variants:
  - id: any
    steps:
      - command: get_system_info
      - command: open_serial
        script: $SERIAL_PORT
        baudrate: $SERIAL_BAUDRATE
      - kind: check
        use: console
        script: "VERSION\n"
        assertions:
          - {extractor: reply.json.firmware, pattern: '^(\d+)\.', matcher: equals, expected: 2}
