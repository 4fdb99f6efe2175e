"""Link layers, tunnels, IP and transport headers: bytes in, one reused `Packet` out. Compiled."""
