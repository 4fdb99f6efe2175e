# The `novelty` detector: a BiLSTM autoencoder, fitted with no labels on what `edgeids export windows` saved.
name: site
false_alert_budget: 0  # every window that it was shown is within its tolerance

network:
  architecture: bilstm-ae
  novelty_margin: 1.5
  novelty_floor: 0.25
  lstm_units: 16
  epochs: 30
  patience: 5
  batch: 128
  learning_rate: 0.01
