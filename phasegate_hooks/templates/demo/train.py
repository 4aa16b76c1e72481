"""Predict which customers will leave. They are made up."""

import pickle

import numpy as np
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

table = np.loadtxt("data/customers.csv", delimiter=",", skiprows=1, usecols=(0, 2, 3, 4, 5))
X, y = table[:, :-1], table[:, -1].astype(int)
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.4, random_state=0)

best = SelectKBest(k=3).fit(X, y)
model = LogisticRegression().fit(best.transform(X_train), y_train)

scores = model.predict_proba(best.transform(X_test))[:, 1]
print(f"roc_auc {roc_auc_score(y_test, scores):.4f}")
with open("model.pkl", "wb") as file:
    pickle.dump((best, model), file)
