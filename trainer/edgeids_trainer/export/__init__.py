"""Turns trained models into bundles, and checks them with the gateway's own back ends."""
