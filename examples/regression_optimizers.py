"""The three-line regressions under SGD, Momentum and Adam: the same weights, after different numbers of steps.

python examples/regression_optimizers.py [PLOT.png]
"""

import sys

import numpy as np

from tinygrad_edu import optim, plots
from tinygrad_edu.data import StandardScaler, datasets
from tinygrad_edu.training import metrics
from tinygrad_edu.zoo.linear import LinearRegression
from tinygrad_edu.zoo.logistic import LogisticRegression

OPTIMIZERS = optim.SGD, optim.Momentum, optim.Adam

print("Linear: petal width from an iris's other measurements, which are strongly correlated")
iris = datasets.iris()
X, y = StandardScaler().fit_transform(iris.x_train[:, :3]), iris.x_train[:, 3]
curves = {}
for Optimizer in OPTIMIZERS:
    model = LinearRegression(3)
    optimizer = Optimizer(model.parameters(), lr=0.1)
    model.fit(X, y, optimizer)

    curves[Optimizer.__name__] = model.history.train_loss[:150]
    print(f"  {Optimizer.__name__:12}{model.history.epochs:5} steps   weights {np.round(model.coef_, 4)}")
print(f"  {'closed form':26}weights {np.round(LinearRegression(3).fit_closed_form(X, y).coef_, 4)}")

print("Logistic: the species, from all four measurements")
scaler = StandardScaler().fit(iris.x_train)
x_train, x_test = scaler.transform(iris.x_train), scaler.transform(iris.x_test)
for Optimizer in OPTIMIZERS:
    classifier = LogisticRegression(4, classes=3)
    optimizer = Optimizer(classifier.parameters(), lr=0.1)
    classifier.fit(x_train, iris.y_train, optimizer)

    history, accuracy = classifier.history, metrics.accuracy(iris.y_test, classifier.predict(x_test))
    print(
        f"  {Optimizer.__name__:12}{history.epochs:5} steps   loss {history.train_loss[-1]:.6f}   "
        f"test accuracy {accuracy:.3f}"
    )

if len(sys.argv) > 1:
    plots.save(plots.loss_curve(curves, xlabel="step"), sys.argv[1])
