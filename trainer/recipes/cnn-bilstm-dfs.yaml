# Deep feature selection as its paper has it: one CNN-BiLSTM, one ranking, the best 20, then a random forest.
# Its ablations are `--set selection.method=deep-cnn` and `deep-bilstm`; for another classifier,
# `--set forest=null --set classifier=tree` (or knn, logistic, bayes). For IQR capping, add `iqr-cap` after `median`.
name: cnn-bilstm-dfs

preparation: {encoding: ordinal, steps: [median, log, z-score], window: 10, class_weights: 1}
selection: {method: deep, features: 20, rounds: false, sample: 20000}
forest: {trees: 40, leaves: 1200}

paper:
  classes: binary
  test_share: 0.3
  figures:
    cic-iiot-2025: {binary: {macro_f1: 0.9719}}
