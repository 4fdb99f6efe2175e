# Raspberry Pi 5, Pi 500 and Compute Module 5. Sized for the 2 GB model.
boards: ["brcm,bcm2712"]
settings:
  model: network
  memory_mb: 1024
  capture:
    ring_mb: 64
  tables:
    flows: 131072
    devices: 16384
    contacts: 262144
