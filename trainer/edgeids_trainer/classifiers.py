"""The light classifiers, from scikit-learn."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from edgeids_trainer.datasets.problem import Problem, Rows, draw, in_parts
from edgeids_trainer.recipe import ModelRecipe

MOST_ROWS = 1_000_000  # these learn in memory, so from a sample
MOST_NEIGHBOURS = 20_000  # k-NN compares each window with every one that it keeps
DEPTH = 40
LEAF = 3


def fit_classifier(problem: Problem, recipe: ModelRecipe) -> Any:
    rows = draw(problem.training, MOST_NEIGHBOURS if recipe.classifier == "knn" else MOST_ROWS, recipe.seed)
    inputs, labels = problem.flat(rows), problem.labels[rows]
    weights = problem.weights[labels]
    trees = {"max_depth": DEPTH, "min_samples_leaf": LEAF, "random_state": recipe.seed}
    if recipe.forest:
        forest = RandomForestClassifier(recipe.forest.trees, max_leaf_nodes=recipe.forest.leaves, n_jobs=-1, **trees)
        return forest.fit(inputs, labels, weights)
    if recipe.classifier == "tree":
        return DecisionTreeClassifier(**trees).fit(inputs, labels, weights)
    if recipe.classifier == "knn":
        return KNeighborsClassifier(min(5, len(rows))).fit(inputs.astype(np.float32), labels)
    if recipe.classifier == "bayes":
        return GaussianNB(var_smoothing=1e-3).fit(inputs, labels, weights)
    regression = make_pipeline(StandardScaler(), LogisticRegression(max_iter=300, tol=1e-3))
    return regression.fit(inputs, labels, logisticregression__sample_weight=weights)


def probabilities(model: Any, problem: Problem, rows: Rows) -> NDArray[np.float32]:
    scores = np.zeros((len(rows), len(problem.classes)), np.float32)
    parts = (problem.flat(part).astype(np.float32) for part in in_parts(rows))
    scores[:, model.classes_] = np.concatenate([model.predict_proba(part) for part in parts])
    return scores
