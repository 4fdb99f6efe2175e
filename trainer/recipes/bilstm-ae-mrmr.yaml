# Priyadharshini and others: mRMR, a BiLSTM autoencoder, and a classifier on its code. The layer sizes are ours.
# The paper normalises each row by its ranks: `--set 'preparation.steps=[min-max, row-ranks, z-score]'`.
# That forgets how large each value was, so this recipe takes quantiles down each column instead.
name: bilstm-ae-mrmr

preparation: {encoding: ordinal, steps: [quantile, z-score]}
selection: {method: mrmr, features: 25}
network:
  architecture: bilstm-ae
  steps: 2
  lstm_units: 48
  dense_units: 96
  dropout: 0.5
  pretraining_epochs: 2
  epochs: 20
  patience: 5
  batch: 512
  learning_rate: 0.015

paper:
  test_share: 0.3
  figures:
    ton-iot: {multiclass: {macro_f1: 0.8831}}
    bot-iot: {multiclass: {macro_f1: 0.9714}}
