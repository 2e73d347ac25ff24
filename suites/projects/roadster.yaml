# A project is only data. For a real rig, give its port here or in the bench's settings.
targets: [CCC/apple, CCC/google, CCC/google/acme, ICCE/google, ICCOA/google, COT/google]
parameters:
  SERIAL_PORT: pty:python3 digital_key/simulator.py
  KEY_ID: c0ffee01
  # The simulator's own code, so that this runs with no set-up. The cases declare the name a
  # secret, so it is masked all the same. A real project leaves it to the environment.
  PAIRING_CODE: "31415926"
