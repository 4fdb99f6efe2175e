# Awotunde and others: genetic search by correlation merit, then a feed-forward network that starts from the weights
# of a 10-3-10 autoencoder. `log` is ours, for int8, and so is the least size of a subset.
name: dae-dffnn

preparation: {encoding: ordinal, steps: [log, z-score]}
selection: {method: genetic, features: 20, population: 40, generations: 200}
network:
  architecture: dae-dffnn
  pretraining_epochs: 5
  epochs: 100
  patience: 25
  batch: 2048
  learning_rate: 0.03

paper:
  classes: binary
  figures:
    nsl-kdd: {binary: {accuracy: 0.990, false_positive_rate: 0.010}}
    unsw-nb15: {binary: {accuracy: 0.989, false_positive_rate: 0.011}}
