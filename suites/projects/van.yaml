# The same capabilities as the roadster, with fewer targets and other data.
targets: [CCC/apple, ICCE/google]
parameters:
  SERIAL_PORT: pty:python3 digital_key/simulator.py
  KEY_ID: 7a5e0042
  PAIRING_CODE: "27182818"
