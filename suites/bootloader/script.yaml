variants:
  - device_type: qemu
    steps:
      - step: Store a script that counts to three.
        command: console
        script: setenv count 'for n in 1 2 3; do echo $n; done'
      - step: Run it.
        command: console
        script: run count
        assertions: [{extractor: reply.lines, matcher: equals, expected: [1, 2, 3]}]
