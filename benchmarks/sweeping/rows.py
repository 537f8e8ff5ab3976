"""Makes a case's rows, lays them out, and puts them in their container."""

import gzip
import json
from itertools import pairwise

import numpy as np
import polars as pl
from scipy.special import expit, logit, softmax
from timing import guesses

from sweeping.cases import FILES, SCORED, TEXT_FILES

_COLUMN_OPTIONS = ("weight", "count", "cluster", "by", "per", "value", "cost_fn", "bands", "period", "show")
_SEQUENCE = 20


class Rows:
    """The rows as arrays: `truth` holds the classes' numbers, and `outputs` each model's scores or decisions."""

    def __init__(self, case, seed=0):
        self.case, self.options = case, (case.policy or {}) | case.options
        self._random = random = np.random.default_rng([case.seed, seed])
        names = {"numbers": None, "words": "class_{}", "Chinese": "类别{}"}[case.naming]
        count = 2 if case.task == "binary" else case.width
        self.classes = [names.format(place) if names else place for place in range(count)]
        if case.task == "binary":
            self.truth = (random.random(case.rows) < case.share).astype(np.int64)
        elif case.task == "multilabel":
            self._shares = np.geomspace(case.share, max(case.share / 20, 10 / case.rows), case.width)
            self.truth = (random.random((case.rows, case.width)) < self._shares).astype(np.int8)
        else:
            self.truth = random.permutation(case.rows) % case.width
        self.outputs = [self._output(model) for model in range(case.sizes.get("models", 1))]
        named = [
            value.partition(":")[0] for name in _COLUMN_OPTIONS if isinstance(value := self.options.get(name), str)
        ]
        self.others = {name: self._other(name) for name in named}

    def _output(self, model):
        case, truth, random = self.case, self.truth, self._random
        if case.task not in SCORED:
            return guesses(truth, case.width, seed=model)
        if case.task == "multiclass":
            latent = random.normal(size=(case.rows, case.width))
            latent[np.arange(case.rows), truth] += 3
            scores = softmax(2.5 * latent, axis=1)
        else:
            shares = case.share if case.task == "binary" else self._shares
            scores = expit(2 * (random.normal(size=truth.shape) + 2 * truth - 1) + logit(shares))
            scores = scores if case.decimals is None else scores.round(case.decimals)
        if self.options.get("lower_is_positive") or self.options.get("reverse") == f"model{model}":
            scores = 1 - scores
        if self.options.get("logits"):
            scores = np.log(scores) if case.task == "multiclass" else logit(scores.clip(1e-9, 1 - 1e-9))
        elif scale := self.options.get("scale"):
            scores = 100 * scores if scale == "percent" else np.log(scores.clip(1e-30))
        return scores.astype(case.dtype)

    def _other(self, name):
        rows, sizes, random = self.case.rows, self.case.sizes, self._random

        def among(prefix, count):
            return np.array([f"{prefix}{place}" for place in range(count)])[random.integers(count, size=rows)]

        makers = {
            "weight": lambda: random.uniform(0.5, 2, rows),
            "count": lambda: random.integers(1, sizes["largest count"] + 1, rows),
            "cluster": lambda: random.integers(rows // sizes["rows in a cluster"], size=rows),
            "slice": lambda: among("s", sizes["slices"]),
            "group": lambda: among("g", sizes["groups"]),
            "grade": lambda: among("grade", 10),
            "text": lambda: among("some words about row ", 1000),
            "amount": lambda: random.lognormal(3, 1, rows).round(2),
            "day": lambda: np.datetime64("2025-01-01") + random.integers(sizes["days"], size=rows),
        }
        return makers[name]()

    def named(self, numbers):
        """Classes by number, as the case names them."""
        return numbers if self.case.naming == "numbers" else np.array(self.classes)[numbers]

    def top_scores(self):
        right = self.outputs[0] == self.truth
        return (0.5 + 0.5 * expit(self._random.normal(size=len(right)) + 2 * right)).astype(self.case.dtype)

    def keywords(self, folder):
        """The keywords that hand these rows to cutline, with the case's options. Any files go in `folder`."""
        case = self.case
        folder.mkdir()
        keywords = self._arrays() if case.container == "numpy" else self._table(folder)
        if case.task == "binary" and case.naming != "numbers":
            keywords["positive"] = self.classes[1]
        elif case.task in ("multiclass", "multilabel") and (case.container == "numpy" or case.layout == "list"):
            keywords["classes"] = self.classes
        if "costs" in self.options:
            keywords["costs"] = self._cost_matrix(folder / "costs.csv")
        if "hierarchy" in self.options:
            keywords["hierarchy"] = folder / "tree.json"
            keywords["hierarchy"].write_text(json.dumps(_tree(self.classes)))
        return self.options | keywords

    def _cost_matrix(self, path):
        costs = self._random.integers(1, 10, (len(self.classes),) * 2) * (1 - np.eye(len(self.classes), dtype=int))
        names = list(map(str, self.classes))
        pl.DataFrame({"true": names} | dict(zip(names, costs, strict=True))).write_csv(path)
        return path

    def _arrays(self):
        case = self.case
        outputs = self.outputs if case.task in SCORED else list(map(self.named, self.outputs))
        models = {f"model{place}": each for place, each in enumerate(outputs)} if len(outputs) > 1 else outputs[0]
        keywords = {
            "label": self.truth if case.task == "multilabel" else self.named(self.truth),
            "score" if case.task in SCORED else "predicted": models,
        }
        keywords |= {"top_score": self.top_scores()} if case.task == "top score" else {}
        return keywords | {
            name: self.others[value.partition(":")[0]]
            for name in _COLUMN_OPTIONS
            if isinstance(value := self.options.get(name), str)
        }

    def _columns(self):
        """A frame with a plain column for each thing, and the keywords that name them."""
        case, role = self.case, "score" if self.case.task in SCORED else "predicted"
        if case.task == "multilabel":
            columns, label = {f"y_{name}": own for name, own in zip(self.classes, self.truth.T, strict=True)}, "y_*"
        else:
            columns, label = {"y": self.named(self.truth)}, "y"
        keywords = {"label": label, role: []}
        for place, output in enumerate(self.outputs):
            if output.ndim == 1:
                columns[f"model{place}"] = output if role == "score" else self.named(output)
            else:
                columns |= {f"model{place}_{name}": own for name, own in zip(self.classes, output.T, strict=True)}
            keywords[role].append(f"model{place}" + "_*" * (output.ndim > 1))
        if case.task == "top score":
            columns["sure"], keywords["top_score"] = self.top_scores(), "sure"
        return pl.DataFrame(columns | self.others), keywords

    def _table(self, folder):
        case, (frame, keywords) = self.case, self._columns()
        labels, scores = pl.col("^y(_.*)?$"), pl.col("^model0_.*$")
        if case.layout == "list":
            frame = frame.with_columns(model0=pl.Series(self.outputs[0]).arr.to_list()).drop(scores)
            keywords["score"] = "model0"
        elif case.layout == "records":
            records = [pl.struct(label=pl.lit(str(name)), score=f"model0_{name}") for name in self.classes]
            frame, keywords["score"] = frame.with_columns(model0=pl.concat_list(records)).drop(scores), "model0"
        elif case.layout == "record":
            frame = frame.with_columns(out=pl.struct(label="model0", score="sure")).drop("model0", "sure")
            keywords |= {"predicted": "out.label", "top_score": "out.score"}
        elif case.layout == "tags":
            tags = [pl.when(pl.col(f"y_{name}") == 1).then(pl.lit(str(name))) for name in self.classes]
            frame = frame.with_columns(tags=pl.concat_str(tags, separator=";", ignore_nulls=True)).drop(labels)
            keywords |= {"label": "tags", "tags": ";"}
        elif case.layout == "sequences":
            sequences = frame.group_by(row=pl.int_range(pl.len()) // _SEQUENCE, maintain_order=True)
            frame = sequences.agg("y", "model0", *(pl.first(name) for name in self.others)).drop("row")
            keywords["flatten"] = True
        elif case.layout == "labels apart":
            frame.select(labels).write_csv(folder / "labels.csv")
            frame = frame.drop(labels)
            keywords |= {"labels_from": folder / "labels.csv", "same_order": True}
        elif case.layout == "labels by id":
            frame = frame.with_row_index("id")
            frame.select("id", labels).sample(fraction=1, shuffle=True, seed=0).write_csv(folder / "labels.csv")
            frame = frame.drop(labels)
            keywords |= {"labels_from": folder / "labels.csv", "id": "id"}
        elif case.layout == "no header":
            keywords = _by_number(frame.columns, keywords | self.options) | {"no_header": True}
            keywords |= {"classes": self.classes} if case.task == "multiclass" else {}
        if case.container == "gbk.csv":
            keywords["encoding"] = "gbk"
        if case.container == "xlsx":
            keywords["sheet"] = "Sheet1"
        return keywords | {"data": written(frame, case, folder) if case.container in FILES else _held(frame, case)}


def _tree(leaves):
    """A hierarchy with up to three branches at each split."""
    if len(leaves) <= 3:
        return leaves
    parts = [leaves[start :: 3 if len(leaves) >= 6 else 2] for start in range(3 if len(leaves) >= 6 else 2)]
    return {f"{len(part)} from {part[0]}": _tree(part) for part in parts}


def _by_number(columns, keywords):
    """The keywords that name columns, with each column's number in place of its name."""

    def numbers(name):
        name, colon, unit = name.partition(":")
        return [
            f"{place}{colon}{unit}"
            for place, column in enumerate(columns, 1)
            if column == name or (name.endswith("*") and column.startswith(name[:-1]))
        ]

    renamed = {}
    for role in ("label", "score", "predicted", "top_score", *_COLUMN_OPTIONS):
        if isinstance(value := keywords.get(role), str | list):
            found = numbers(value if isinstance(value, str) else value[0])
            renamed[role] = found[0] if len(found) == 1 else found
    return renamed


def _held(frame, case):
    if case.container == "lists":
        return frame.to_dict(as_series=False)
    if case.container == "categorical":
        frame = frame.with_columns(pl.col(pl.String).cast(pl.Categorical))
    return frame if case.container == "polars" else frame.to_arrow() if case.container == "arrow" else frame.to_pandas()


def written(frame, case, folder):
    kind, path = case.container, folder / f"rows.{case.container}"
    if kind in TEXT_FILES:
        frame = frame.with_columns(
            pl.format("[{}]", pl.col(name).cast(pl.List(pl.String)).list.join(", ")).alias(name)
            for name, dtype in frame.schema.items()
            if dtype.is_nested()
        )
        text = frame.write_csv(
            separator={"tsv": "\t", "comma.csv": ";"}.get(kind, ","),
            decimal_comma=kind == "comma.csv",
            quote_style="always" if kind == "quoted.csv" else "necessary",
            include_header=case.layout != "no header",
        )
        content = text.encode("gbk" if kind == "gbk.csv" else "utf-8")
        path.write_bytes(gzip.compress(content, 1) if kind == "csv.gz" else content)
    elif kind == "npz":
        arrays = {column.name: column.to_numpy() for column in frame}
        np.savez(path, **{name: own.astype(str) if own.dtype == object else own for name, own in arrays.items()})
    elif kind == "folder":
        path.mkdir()
        ends = np.linspace(0, len(frame), case.sizes["files in a folder"] + 1).astype(int).tolist()
        for start, stop in pairwise(ends):
            frame[start:stop].write_parquet(path / f"part-{start:09}.parquet")
    else:
        writer = {"jsonl": "ndjson", "feather": "ipc", "xlsx": "excel"}.get(kind, kind)
        getattr(frame, f"write_{writer}")(path)
    return path
