"""Sensor values from MQTT and from recordings: what is usual for them, and what is not."""
