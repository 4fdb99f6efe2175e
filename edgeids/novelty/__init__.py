"""What site-trained autoencoders need beside their detector: saved windows, and telemetry made into windows."""
