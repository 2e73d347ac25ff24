# How the test loopback of package.md is done. Each `step` repeats a line of the markdown.
variants:
  - id: any_target
    steps:
      - step: Send four bytes.
        command: serial_write
        script: 00 55 AA FF
        length: 4
      - step: Check that the same bytes came back.
        assertions:
          - {extractor: reply.hex, matcher: equals, expected: 00 55 AA FF}
