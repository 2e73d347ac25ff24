# The port opens once for each target, and not for each case. Reports show the firmware at the top.
setup:
  - command: open_serial
  - use: console
    script: "VERSION\n"
    capture:
      FIRMWARE: {extractor: reply.json.firmware}
