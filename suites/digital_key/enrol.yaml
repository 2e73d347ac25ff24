parameters:
  PAIRING_CODE: {env: PAIRING_CODE}

variants:
  - id: ccc.google
    protocol: CCC
    device_type: google
    parameters: {FAMILY: "80", HANDSET: google generic}
    steps:
      - {ordinal: 5, use: reset}
      - ordinal: 10
        step: Present the handset to the reader.
        use: present-handset
      - ordinal: 20
        step: Enrol the key with the pairing code.
        use: frame
        script: $FAMILY 20 08 $KEY_ID $PAIRING_CODE
        assertions:
          - {index: 1, extractor: reply.elapsed_ms, matcher: less_than, expected: 2000}
      - ordinal: 30
        step: Find the key's slot in the vehicle.
        use: console
        script: "KEYS\n"
        assertions:
          - {extractor: "reply.json.keys[0].id", matcher: equals, expected: $KEY_ID}
        capture:
          SLOT: {extractor: "reply.json.keys[0].slot"}
      - ordinal: 40
        step: Wait until the key in that slot is active.
        kind: check
        use: console
        script: "STATE $SLOT\n"
        retry: {every_ms: 20, for_ms: 2000}
        assertions:
          - {extractor: reply.json.state, matcher: equals, expected: ACTIVE}

  # The handshake has no `step`, so it is part of presenting the handset.
  - id: ccc.apple
    extends: ccc.google
    device_type: apple
    parameters: {HANDSET: apple generic}
    steps:
      - {ordinal: 15, use: frame, script: $FAMILY 10 00}

  # Only the place of the status differs. The matcher and the expected value are inherited.
  - id: ccc.google.acme
    extends: ccc.google
    oem: acme
    parameters: {HANDSET: google acme}
    steps:
      - ordinal: 20
        assertions: [{index: 0, extractor: "reply.hex[8:10]"}]

  - id: icce.google
    extends: ccc.google
    protocol: ICCE
    parameters: {FAMILY: "81"}

  - id: iccoa.google
    extends: ccc.google
    protocol: ICCOA
    parameters: {FAMILY: "82"}

  # COT speaks text, so one step is replaced whole.
  - id: cot.google
    extends: ccc.google
    protocol: COT
    steps:
      - {ordinal: 20, skip: true}
      - ordinal: 21
        step: Enrol the key with the pairing code.
        use: console
        script: "COT ENROL $KEY_ID $PAIRING_CODE\n"
        assertions:
          - {index: 0, extractor: reply.json.status, matcher: equals, expected: 0}
          - {index: 1, extractor: reply.elapsed_ms, matcher: less_than, expected: 2000}
