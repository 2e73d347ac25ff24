# Steps that the cases in this folder share, through `use`. A case may override any field.

console:
  command: serial_write
  encoding: text
  until: "\n"
  timeout_ms: 5000

present-handset:
  command: serial_write
  script: "PRESENT $HANDSET\n"
  encoding: text
  until: "\n"
  timeout_ms: 10000
  assertions:
    - {extractor: reply.json.status, matcher: equals, expected: 0}

# Send a frame, and expect the reader to accept it.
frame:
  command: serial_write
  length: 6
  timeout_ms: 2000
  assertions:
    - {extractor: "reply.hex[0:2]", matcher: equals, expected: 0x00}

# The rig stays on from one case to the next, so each begins by taking away the old keys.
reset:
  kind: setup
  use: console
  script: "RESET\n"
  assertions:
    - {extractor: reply.json.status, matcher: equals, expected: 0}
