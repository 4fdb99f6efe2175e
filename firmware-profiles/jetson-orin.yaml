# Jetson Orin Nano, Orin NX and AGX Orin. Sized for the 4 GB Nano. The model runs on the CPU.
boards: ["nvidia,tegra234"]
settings:
  model: network
  memory_mb: 1536
  capture:
    ring_mb: 128
  tables:
    flows: 262144
    devices: 16384
    contacts: 524288
