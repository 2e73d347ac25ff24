# The board boots once for all the cases here, and again only after one has gone wrong.
setup:
  - command: open_serial
    prompt: "=> "
    exit_code_from: echo $?
    fail_on: ["data abort", "undefined instruction"]
    timeout_ms: 20000
  - {command: serial_read, until: stop autoboot}
  - {command: serial_write, script: " ", reply: none}
  - command: console
    script: version
    capture:
      FIRMWARE: {extractor: reply.text, pattern: 'U-Boot (\S+)'}
