variants:
  - device_type: qemu
    steps:
      - {step: Set a variable., command: console, script: setenv colour green}
      - step: Check that it has its value.
        command: console
        script: printenv colour
        assertions: [{extractor: reply.text, matcher: equals, expected: colour=green}]
      - {step: Delete it., command: console, script: setenv colour}
      - step: Check that it is gone.
        command: console
        script: printenv colour
        assertions: [{extractor: reply.exit_code, matcher: equals, expected: 1}]
