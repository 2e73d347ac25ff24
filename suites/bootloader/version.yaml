variants:
  - device_type: qemu
    steps:
      - step: Ask for the version.
        command: console
        script: version
        assertions:
          - {extractor: "reply.lines[0]", matcher: matches, expected: '^U-Boot 20\d\d\.\d\d'}
          - {extractor: reply.text, matcher: contains, expected: arm-linux}
