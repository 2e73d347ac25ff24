variants:
  - device_type: qemu
    steps:
      - step: Add nine and eight.
        command: console
        script: setexpr sum 9 + 8; echo $$sum
        assertions: [{extractor: reply.text, matcher: equals, expected: 11}]
