variants:
  - device_type: qemu
    steps:
      - step: Find the address of the tree.
        command: console
        script: printenv fdtcontroladdr
        capture:
          TREE: {extractor: reply.text, pattern: '=(\w+)'}
      - step: Check that it names the board.
        command: console
        script: fdt addr $TREE; fdt print / compatible
        assertions: [{extractor: reply.text, matcher: contains, expected: "linux,dummy-virt"}]
