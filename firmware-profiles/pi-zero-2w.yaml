# Raspberry Pi Zero 2 W, and the Pi 3, which has the same cores. Sized for 512 MB.
boards: ["raspberrypi,model-zero-2-w", "brcm,bcm2837"]
settings:
  model: network
  memory_mb: 256
  capture:
    ring_mb: 4
  evidence:
    buffer_mb: 1
  tables:
    flows: 8192
    devices: 2048
    contacts: 32768
