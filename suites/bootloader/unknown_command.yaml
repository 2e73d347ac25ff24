variants:
  - device_type: qemu
    steps:
      - step: Type a command that does not exist.
        command: console
        script: frobnicate
        assertions:
          - {extractor: reply.text, matcher: starts_with, expected: "Unknown command 'frobnicate'"}
          - {extractor: reply.exit_code, matcher: equals, expected: 1}
