# The BiLSTM autoencoder as a novelty score on a table: it learns normal rows only, and no attack.
name: bilstm-ae-novelty
false_alert_budget: 0.05  # of the normal rows

preparation: {encoding: one-hot, steps: [log, min-max]}
network:
  architecture: bilstm-ae
  novelty_margin: 1
  novelty_pooling: mean
  steps: 2
  lstm_units: 32
  epochs: 15
  batch: 512
  learning_rate: 0.01

paper: {classes: binary, test_share: 0.3}
