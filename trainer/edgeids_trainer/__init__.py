"""Makes the models that edgeids runs. The gateway never imports this package."""
