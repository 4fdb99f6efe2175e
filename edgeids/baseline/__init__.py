"""What is normal at one site: its devices, and who commands and publishes what."""
