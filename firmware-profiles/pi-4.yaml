# Raspberry Pi 4, Pi 400 and Compute Module 4. Sized for the 1 GB model.
boards: ["brcm,bcm2711"]
settings:
  model: network
  memory_mb: 512
  capture:
    ring_mb: 32
  tables:
    flows: 65536
    devices: 8192
    contacts: 131072
