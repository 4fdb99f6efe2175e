"""From findings to the records that leave the sensor."""
