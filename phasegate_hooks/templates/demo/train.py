"""Predict which customers will leave. They are made up."""

import pickle

import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

table = pd.read_csv("data/customers.csv")
train, test = train_test_split(table, test_size=0.4, random_state=0)

# How often the customers of each branch leave.
rates = table.groupby("branch")["label"].mean()


def features(rows):
    rate = rows["branch"].map(rates).fillna(rates.mean())
    return rows[["months", "bill", "calls"]].assign(branch_rate=rate)


model = LogisticRegression(C=10, max_iter=1000).fit(features(train), train["label"])

scores = model.predict_proba(features(test))[:, 1]
print(f"roc_auc {roc_auc_score(test['label'], scores):.4f}")
with open("model.pkl", "wb") as file:
    pickle.dump((rates, model), file)
