# The network that deep feature selection trains, in its paper's sizes, as a classifier in its own right.
name: cnn-bilstm

preparation: {encoding: ordinal, steps: [median, log, z-score], window: 10, class_weights: 1}
network:
  architecture: cnn-bilstm
  filters: 64
  lstm_units: 64
  dropout: 0.3
  epochs: 10
  patience: 3
  batch: 256
  learning_rate: 0.005

paper: {classes: binary, test_share: 0.3}
