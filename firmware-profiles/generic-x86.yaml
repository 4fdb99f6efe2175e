# An x86-64 gateway or virtual machine, and any board that no other profile names.
boards: []
settings:
  model: network
  memory_mb: 1024
  capture:
    ring_mb: 32
  tables:
    flows: 65536
    devices: 8192
    contacts: 131072
