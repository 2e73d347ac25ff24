# The markdown lists three values of DOOR, so each variant runs three times.
# COT has no variant here, and a run for it is skipped with that reason.
variants:
  - id: ccc.google
    protocol: CCC
    device_type: google
    parameters: {FAMILY: "80", HANDSET: google generic}
    steps:
      - {ordinal: 5, use: reset}
      - ordinal: 10
        step: [Prepare the vehicle., Load the key into it.]
        use: console
        script: "PRELOAD $KEY_ID\n"
        assertions:
          - {extractor: reply.json.status, matcher: equals, expected: 0}
      - ordinal: 20
        step: [Prepare the vehicle., Present the handset to the reader.]
        use: present-handset
      - ordinal: 30
        step: Unlock the door with the key.
        use: frame
        script: $FAMILY 30 05 $KEY_ID $DOOR
      - ordinal: 40
        step: Check that a stranger's key is refused.
        kind: check
        use: frame
        script: $FAMILY 30 05 baadf00d $DOOR
        assertions: [{index: 0, expected: 0x63}]

  - id: ccc.apple
    extends: ccc.google
    device_type: apple
    parameters: {HANDSET: apple generic}

  - id: ccc.google.acme
    extends: ccc.google
    oem: acme
    parameters: {HANDSET: google acme}
    steps:
      - ordinal: 30
        assertions: [{index: 0, extractor: "reply.hex[8:10]"}]
      - ordinal: 40
        assertions: [{index: 0, extractor: "reply.hex[8:10]"}]

  - id: icce.google
    extends: ccc.google
    protocol: ICCE
    parameters: {FAMILY: "81"}

  - id: iccoa.google
    extends: ccc.google
    protocol: ICCOA
    parameters: {FAMILY: "82"}
