# The `novelty` detector: a BiLSTM autoencoder, fitted with no labels on what `edgeids export windows` saved.
name: site
false_alert_budget: 0.001  # of the held-out windows, before the margin

network:
  architecture: bilstm-ae
  novelty_margin: 1.5
  lstm_units: 16
  epochs: 30
  patience: 5
  batch: 128
  learning_rate: 0.01
