# U-Boot on QEMU's ARM board, from Debian's packages qemu-system-arm and u-boot-qemu.
targets: [qemu]
parameters:
  SERIAL_PORT: >-
    pty:qemu-system-arm -M virt -m 128 -display none -monitor none -nic none
    -bios /usr/lib/u-boot/qemu_arm/u-boot.bin -serial stdio
  RAM_SIZE: "0x08000000"
  SCRATCH: "41000000"
