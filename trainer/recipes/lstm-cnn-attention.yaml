# Two branches, CNN and LSTM, each with attention. `--set network.variant=N` gives row N of the paper's Table I.
# The paper gives no layer sizes and no scaling; those here are ours. Quantiles keep close values apart in int8.
name: lstm-cnn-attention

preparation: {encoding: ordinal, steps: [quantile, z-score], smote: 20000, class_weights: 1}
network:
  architecture: lstm-cnn-attention
  variant: 9
  steps: 3
  filters: 32
  lstm_units: 24
  dense_units: 64
  dropout: 0.1
  epochs: 19
  patience: 5
  batch: 512
  learning_rate: 0.01

paper:
  oversamples_first: true
  figures:
    edge-iiotset: {multiclass: {accuracy: 0.9904}, binary: {accuracy: 1.0, false_positive_rate: 0.0}}
