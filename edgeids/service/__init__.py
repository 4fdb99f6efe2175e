"""The long-running process: its loop, health, reload, and what it tells systemd and `edgeids status`."""
