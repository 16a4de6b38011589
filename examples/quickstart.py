"""Fit two raw, unscaled data sets that ship with scikit-learn, and report on held-out rows."""

from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

from fastlogreg import LogisticRegression

for name, load in (("breast cancer", load_breast_cancer), ("digits", load_digits)):
    X, y = load(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)

    model = LogisticRegression().fit(X_train, y_train)

    print(
        f"{name}: {len(model.classes_)} classes, converged={model.converged_} after "
        f"{model.n_iter_[0]} iterations. On {len(y_test)} held-out rows: accuracy "
        f"{model.score(X_test, y_test):.3f}, "
        f"log loss {log_loss(y_test, model.predict_proba(X_test)):.3f}"
    )
