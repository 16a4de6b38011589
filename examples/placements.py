"""Made-up student placements: softmax against one-vs-rest, gradient descent against Newton.

Needs Matplotlib. Saves its figures in the folder given, or else in the current one.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.model_selection import train_test_split

from fastlogreg import LogisticRegression, evaluate, plot, sigmoid

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

# Good grades get a student placed; a high iq with lower grades makes opting out likely.
rng = np.random.default_rng(0)
cgpa, iq = rng.normal(7, 1.1, 900).clip(4, 10), rng.normal(100, 15, 900)
appeal = np.column_stack(
    [2.4 * (cgpa - 7) + 0.05 * (iq - 100), np.zeros(900), 0.17 * (iq - 108) + 0.3 * (cgpa - 7)]
)
X = np.column_stack([cgpa, iq])
y = np.array(["Yes", "No", "Opt out"])[(appeal + rng.gumbel(size=appeal.shape)).argmax(axis=1)]
X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

figure = Figure(figsize=(10, 4), layout="constrained")
reports = {}
for ax, multi_class in zip(figure.subplots(1, 2), ("multinomial", "ovr"), strict=True):
    model = LogisticRegression(multi_class=multi_class).fit(X_train, y_train)
    reports[multi_class] = evaluate(y_test, model.predict_proba(X_test), classes=model.classes_)
    print(f"{multi_class}\n{reports[multi_class]}\n")
    plot.decision_regions(model, X_train, y_train, ax).set(
        xlabel="cgpa", ylabel="iq", title=multi_class
    )
figure.savefig(folder / "placements-regions.png", dpi=80)

figure = Figure(figsize=(10, 3.6), layout="constrained")
curve, losses = figure.subplots(1, 2)
scores = np.linspace(-7, 7, 200)
curve.plot(scores, sigmoid(scores))
curve.set(xlabel="score", ylabel="probability", title="The sigmoid")
curve.grid()
for solver in ("newton", "gd", "sgd"):
    model = LogisticRegression(solver=solver).fit(X_train, y_train)
    print(f"{solver}: objective {model.loss_curve_[-1]:.6f} after {model.n_iter_[0]} iterations")
    plot.loss_curve(model, losses, name=solver)
losses.set(xscale="log", title="Three solvers, one optimum")
figure.savefig(folder / "placements-solvers.png", dpi=80)

figure = Figure(figsize=(12, 3.8), layout="constrained")
matrix, precision_recall, thresholds = figure.subplots(1, 3)
plot.confusion_matrix(reports["multinomial"], matrix)
plot.precision_recall_curve(reports["multinomial"], precision_recall)
plot.threshold_curve(reports["multinomial"], thresholds, label="Yes")
figure.savefig(folder / "placements-evaluation.png", dpi=80)
