"""A small suite with all that a site can show."""

PIXEL = bytes.fromhex("47494638396101000100800000000000ffffff2c00000000010001000002014400003b")

LAMP = """\
<!-- A licence that nobody wants to read. -->
# lamp: The lamp

Its wiring is in ![the diagram](wiring.gif), and ![a photo](https://example.com/lamp.png) shows it.

> impl: ADVICE for the whole package

## switch: Switch it **on**

The lamp lights, unlike in [dimming](#dim-dim-it) and [the fan](../fan/package.md).
See [the rules][r].

Requirements: REQ-10, REQ-9

Preconditions:

- It is plugged in
  - to the mains
  > ADVICE on a precondition

Parameters:

- `VOLTS`: What @p VOLTS to apply
  > ADVICE on a parameter
  - `110`
  - `230`: in Europe
    > ADVICE on a value
    >
    >     ADVICE_AS_CODE();

Steps:

1. Call @b press() with @p button and @c LONG_PRESS.

   | Time | Light |
   |---|---|
   | 1 s | *Full* |

   > ADVICE in a step
   >
   > ```c
   > ADVICE_IN_CODE();
   > ```

2. Read <b onclick="alert(1)">the</b> meter. <!-- PRIVATE remark -->

   ```
   # not a heading
   ```

   <script>alert(2)</script>

   > [!WARNING]
   > It is hot.

### Background

Filaments glow. [Run me](javascript:alert(3)).

> ADVICE after the steps

## dim: Dim it

The lamp dims.

Requirements: REQ-10

Steps:

1. Turn the knob.

[r]: https://example.com/rules
"""

SWITCH = """\
parameters: {STATUS: "0"}
variants:
  - steps:
      - step: Call @b press() with @p button and @c LONG_PRESS.
        command: shell
        script: echo $VOLTS volts
      - {step: 'Read <b onclick="alert(1)">the</b> meter.', command: shell, script: exit $STATUS}
"""

FILES = {
    "scenario.toml": "",
    "lamp/package.md": LAMP,
    "lamp/switch.yaml": SWITCH,
    "lamp/wiring.gif": PIXEL,
    "fan/package.md": "# fan: The fan\n",
    "fan/a b#c.yaml": (
        "id: tc.spin\ntitle: Spin up\ndescription: The blades turn.\nmatrix: {SPEED: [low, high]}\n"
        "variants: [{steps: [{command: shell, script: echo $SPEED}]}]\n"
    ),
    "projects/home.yaml": "targets: [CCC/apple]\n",
    "projects/shop.yaml": 'targets: [CCC/apple]\nparameters: {STATUS: "3"}\n',
}
