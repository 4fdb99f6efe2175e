# The small model: a random forest on the features that deep feature selection ranks highest.
name: forest
seed: 1
normal_weight: 2
false_alert_budget: 0.01  # of the held-out innocent scenes, most of which are made to look guilty
lowest_threshold: 0.6

forest:
  features: 20
  trees: 40
  leaves: 1200
