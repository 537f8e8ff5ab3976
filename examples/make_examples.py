"""Write the example files. All of them are simulated: no row describes a real payment, patient or text.

Usage: python examples/make_examples.py [folder]

Each case gives a noisy signal of its true class, and a model's score is the exact posterior probability given that
signal. So the scores are calibrated unless a comment says otherwise.
"""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# A country's share of the payments, and how many standard deviations its frauds stand from its other payments.
COUNTRIES = {"US": (0.38, 2.9), "DE": (0.2, 2.9), "GB": (0.16, 2.8), "FR": (0.13, 2.8), "BR": (0.13, 1.2)}
CUSTOMERS = 2000

TOPIC_TREE = {
    "money": ["billing", "refund", "pricing"],
    "orders": ["delivery", "returns", "damage"],
    "product": ["login", "bug", "feature"],
    "risk": ["privacy", "legal", "abuse"],
}
# A topic's share of the support tickets, and the strength of its signal.
TOPICS = {
    "billing": (0.24, 3.0),
    "delivery": (0.19, 3.0),
    "login": (0.14, 3.0),
    "refund": (0.1, 2.4),
    "bug": (0.08, 2.4),
    "returns": (0.07, 2.2),
    "feature": (0.05, 2.0),
    "pricing": (0.04, 1.8),
    "damage": (0.03, 1.8),
    "privacy": (0.025, 1.6),
    "abuse": (0.02, 1.0),
    "legal": (0.015, 0.8),
}
TAGS = [
    *("python", "sql", "linux", "git", "docker", "testing", "http", "regex", "css", "bash"),
    *("json", "security", "rust", "caching", "unicode", "dates", "threads", "logging", "dns", "fonts"),
]


def logit(probability: Floats | float) -> Floats:
    return np.log(np.divide(probability, np.subtract(1, probability)))


def sigmoid(log_odds: Floats) -> Floats:
    return 1 / (1 + np.exp(-log_odds))


def posterior(prior: Floats | float, signal: Floats, gap: Floats | float) -> Floats:
    """P(positive) when the signal is N(gap, 1) for positives and N(0, 1) for negatives."""
    return sigmoid(logit(prior) + gap * (signal - gap / 2))


def rounded(probabilities: Floats, digits: int) -> Floats:
    """Short to write, and never exactly 0 or 1, which would claim certainty."""
    step = 10.0**-digits
    return np.round(np.clip(probabilities, step, 1 - step), digits)


def payments(*, seed: int, rows: int, first_id: int, first_day: str, days: int) -> pl.DataFrame:
    # The customers are the same in every period. Some are defrauded far more often than others.
    people = np.random.default_rng(0)
    shares, gaps = np.array(list(COUNTRIES.values())).T
    home = people.choice(len(COUNTRIES), CUSTOMERS, p=shares)
    risk = sigmoid(people.normal(-3.95, 1.0, CUSTOMERS))

    random = np.random.default_rng(seed)
    customer = random.integers(CUSTOMERS, size=rows)
    prior, gap = risk[customer], gaps[home[customer]]
    fraud = random.random(rows) < prior
    noise = random.normal(size=rows)
    old_gap, old_noise = 0.8 * gap, 0.8 * noise + 0.6 * random.normal(size=rows)
    return pl.DataFrame(
        {
            "id": first_id + np.arange(rows),
            "date": np.datetime64(first_day) + np.sort(random.integers(days, size=rows)),
            "customer": [f"c{number}" for number in customer],
            "country": np.array(list(COUNTRIES))[home[customer]],
            "amount": np.ceil(random.lognormal(3.7 + 0.8 * fraud, 0.9)).astype(np.int64),
            "fraud": fraud.astype(np.int64),
            "old_score": rounded(posterior(prior, old_gap * fraud + old_noise, old_gap), 4),
            "score": rounded(posterior(prior, gap * fraud + noise, gap), 4),
        }
    )


def screening(*, seed: int, rows: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    prevalence, gap = 0.2, 2.4
    ill = random.random(rows) < prevalence
    return pl.DataFrame(
        {
            "patient": 1 + np.arange(rows),
            "diagnosis": np.where(ill, "disease", "healthy"),
            "risk": rounded(posterior(prevalence, gap * ill + random.normal(size=rows), gap), 4),
        }
    )


def topics(*, seed: int, rows: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    names = list(TOPICS)
    shares, gaps = np.array(list(TOPICS.values())).T
    # A second signal tells only the branch, so that most mistakes fall between siblings.
    same_branch = np.array([[name in leaves for leaves in TOPIC_TREE.values()] for name in names], dtype=np.float64)
    means = np.hstack([np.diag(gaps), 1.3 * same_branch])
    topic = random.choice(len(names), rows, p=shares)
    signal = means[topic] + random.normal(size=(rows, means.shape[1]))
    odds = shares * np.exp(signal @ means.T - (means**2).sum(axis=1) / 2)
    thousandths = np.maximum(np.round(1000 * odds / odds.sum(axis=1, keepdims=True)), 1)
    # The likeliest topic takes up the rounding, so that each row sums to 1.
    thousandths[np.arange(rows), thousandths.argmax(axis=1)] += 1000 - thousandths.sum(axis=1)
    columns = {f"prob_{name}": thousandths[:, index] / 1000 for index, name in enumerate(names)}
    return pl.DataFrame({"topic": np.array(names)[topic], **columns})


def topic_costs() -> pl.DataFrame:
    """A ticket sent to the wrong desk costs 1 within its branch and 3 outside it, or 20 if it was about a risk."""
    branch = {leaf: name for name, leaves in TOPIC_TREE.items() for leaf in leaves}

    def cost(true: str, decided: str) -> int:
        if branch[true] == branch[decided]:
            return int(true != decided)
        return 20 if branch[true] == "risk" else 3

    columns = {decided: [cost(true, decided) for true in TOPICS] for decided in TOPICS}
    return pl.DataFrame({"topic": list(TOPICS), **columns})


def tags(*, seed: int, rows: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    shares, gaps = np.geomspace(0.35, 0.03, len(TAGS)), np.linspace(3.2, 1.6, len(TAGS))
    present = random.random((rows, len(TAGS))) < shares
    scores = rounded(posterior(shares, gaps * present + random.normal(size=present.shape), gaps), 3)
    columns = {f"score_{name}": scores[:, index] for index, name in enumerate(TAGS)}
    return pl.DataFrame({"tags": [";".join(np.array(TAGS)[row]) for row in present], **columns})


def write_examples(folder: Path) -> None:
    tables = {
        "fraud": payments(seed=1, rows=8000, first_id=1, first_day="2025-01-01", days=120),
        "fraud_next": payments(seed=2, rows=2000, first_id=8001, first_day="2025-05-01", days=31),
        "screening": screening(seed=3, rows=1200),
        "topics": topics(seed=4, rows=1200),
        "topic_costs": topic_costs(),
        "tags": tags(seed=5, rows=900),
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.write_csv(folder / f"{name}.csv")
    branches = ",\n".join(f"  {json.dumps(name)}: {json.dumps(leaves)}" for name, leaves in TOPIC_TREE.items())
    (folder / "topic_tree.json").write_text(f"{{\n{branches}\n}}\n", encoding="utf-8")


if __name__ == "__main__":
    write_examples(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
