variants:
  - device_type: qemu
    steps:
      - step: Read the size of the first bank.
        command: console
        script: bdinfo
        assertions:
          - {extractor: reply.text, pattern: '-> size += (\S+)', matcher: equals, expected: $RAM_SIZE}
