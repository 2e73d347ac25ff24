variants:
  - device_type: qemu
    steps:
      - step: Try a load that fails, with a second choice behind it.
        command: console
        script: load virtio 0 $SCRATCH zImage || echo second choice
        assertions: [{extractor: "reply.lines[-1]", matcher: equals, expected: second choice}]
