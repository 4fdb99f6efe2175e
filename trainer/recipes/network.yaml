# The default model: convolutions, two bidirectional LSTM layers and self-attention, exported to full int8.
name: network
seed: 1
normal_weight: 2
false_alert_budget: 0.005  # of the held-out innocent scenes, most of which are made to look guilty
lowest_threshold: 0.8

network:
  row_units: 96
  filters: 48
  lstm_units: 24
  dense_units: 64
  dropout: 0.1
  feature_dropout: 0.05
  epochs: 14
  batch: 256
  learning_rate: 0.003
  weight_decay: 0.05
