# Pawar and Karyakarte: spider monkey optimisation, then CNN, stacked BiLSTM and self-attention.
# The paper gives no layer sizes and no swarm. `log` is ours: min-max alone squeezes byte counts into one int8 step.
name: cnn-ah-bilstm-smo

preparation: {encoding: one-hot, steps: [log, min-max]}
selection: {method: spider-monkey, population: 16, generations: 10, sample: 12000}
network:
  architecture: cnn-ah-bilstm
  steps: 4
  filters: 64
  lstm_units: 24
  dense_units: 64
  dropout: 0.1
  epochs: 20
  patience: 5
  batch: 512
  learning_rate: 0.008

paper:
  figures:
    nsl-kdd: {multiclass: {accuracy: 0.9996}, binary: {accuracy: 0.9998}}
    edge-iiotset: {multiclass: {accuracy: 0.9982}, binary: {accuracy: 0.9993}}
    x-iiotid: {multiclass: {accuracy: 0.9875}, binary: {accuracy: 0.9888}}
