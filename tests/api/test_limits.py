"""Input past a stated limit is refused before the work starts, so it needs little memory."""

import json
import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import cutline as cl

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on a process's memory")

PRELUDE = """
import json, resource, sys, zipfile
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[1]) * 2**20,) * 2)
import numpy as np
import cutline as cl
from cutline import limits
"""
REFUSALS = """
Y, P = [0, 1, 0, 1], [0.1, 0.9, 0.6, 0.7]

def past(limit):
    return np.arange(limit.most + 2)

def nested(depth):
    with open("deep.json", "w") as file:
        file.write("".join(f'{{"n{level}": ' for level in range(depth)) + '["a", "b"]' + "}" * depth)
    return "deep.json"

def hollow(name):
    with open(name, "wb") as file:
        file.write(b"true,0,1,2\\n" + b"0,1,1,1\\n" * 40_000)
        file.truncate(2**32)
    return name

def claiming(name, member, size):
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, "{}")
        archive.getinfo(member).file_size = size
    return name

for name, call in json.loads(sys.argv[2]).items():
    try:
        outcome = f"gave {type(eval(call)).__name__}"
    except Exception as error:
        outcome = f"{type(error).__name__}: {error}"
    print(json.dumps([name, outcome[:300]]), flush=True)
"""
CALLS = {
    "classes": "cl.evaluate(past(limits.CLASSES), predicted=past(limits.CLASSES))",
    "declared classes": "cl.evaluate(Y, predicted=Y, classes=range(10**12))",
    "score columns": "cl.evaluate(Y, np.zeros((4, limits.SCORE_COLUMNS.most + 1)))",
    "tags": "cl.evaluate(past(limits.SCORE_COLUMNS), predicted=past(limits.SCORE_COLUMNS), tags=';')",
    "slices": "cl.evaluate(past(limits.SLICES) % 2, past(limits.SLICES), by=past(limits.SLICES))",
    "quantiles": "cl.evaluate('y', 'p', data={'y': Y, 'p': P}, by='p:q999999999')",
    "cost matrix": "cl.evaluate(own := past(limits.COST_MATRIX_CLASSES), predicted=own, costs={})",
    "models": "cl.compare(Y, {str(name): P for name in past(limits.MODELS)})",
    "tree depth": "cl.Hierarchy(nested(limits.TREE_DEPTH.most + 1))",
    "resamples": "cl.bootstrap(Y, P, resamples=10**12)",
    "requirements": "cl.choose(Y, P, require=[f'flagged<={rows}' for rows in past(limits.REQUIREMENTS)])",
    "counted rows": "cl.evaluate(Y, P, count=[2**62] * 4)",
    "policy size": "cl.Policy.load(hollow('policy.json'))",
    "endless policy": "cl.Policy.load('/dev/zero')",
    "hierarchy size": "cl.Hierarchy(hollow('tree.json'))",
    "cost file size": "cl.evaluate([0, 1, 2], np.eye(3), costs=hollow('costs.csv'))",
    "tally size": "cl.Tally.load(claiming('big.tally', 'cutline-tally.json', limits.TALLY_BYTES.most + 1))",
    "xlsx size": "cl.evaluate('y', 'p', data=claiming('big.xlsx', 'xl/workbook.xml', limits.XLSX_BYTES.most + 1))",
}
WITHIN = {
    "many classes": "cl.evaluate(np.arange(50_000), predicted=np.arange(50_000) // 2)",
    "huge counts": "cl.choose(Y, P, count=[10**12] * 4, require='fpr<=0.1')",
    "matched counts": "cl.compare(Y, {'a': P, 'b': P[::-1]}, count=[10**10] * 4, match='fpr=0.5', reverse='b')",
    "the deepest tree": "cl.Hierarchy(nested(limits.TREE_DEPTH.most - 1))",
}


def capped(megabytes, script, *arguments, folder):
    # Each thread's stack and buffers count against the cap, so it must not depend on the machine's cores.
    few_threads = os.environ | {"POLARS_MAX_THREADS": "2", "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
    command = [sys.executable, "-c", PRELUDE + script, str(megabytes), *arguments]
    return subprocess.run(command, cwd=folder, env=few_threads, capture_output=True, text=True, timeout=200)


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    calls = CALLS | WITHIN | {"endless nesting": "cl.Hierarchy(nested(200_000))"}
    ran = capped(900, REFUSALS, json.dumps(calls), folder=tmp_path_factory.mktemp("limits"))
    return dict.fromkeys(calls, ran.stderr) | dict(map(json.loads, ran.stdout.splitlines()))


@pytest.mark.parametrize("name", CALLS)
def test_input_past_a_limit_is_refused(outcomes, name):
    assert outcomes[name].startswith("InputError: ")
    assert "the limit is" in outcomes[name]


@pytest.mark.parametrize("name", WITHIN)
def test_input_within_the_limits_needs_little_memory(outcomes, name):
    assert outcomes[name].startswith("gave ")


def test_nesting_too_deep_for_the_json_parser(outcomes):
    assert outcomes["endless nesting"].startswith("InputError: ")


def test_a_file_too_large_for_the_memory_limit_streams_by_itself(tmp_path):
    place = np.arange(2_000_000)
    part = pl.DataFrame({"y": place % 100 == 0, "p": (place % 1000 + (place % 100 == 0) * 50) / 1100})
    part.write_parquet(tmp_path / "part-0.parquet")
    for index in range(1, 25):
        os.link(tmp_path / "part-0.parquet", tmp_path / f"part-{index}.parquet")
    ran = capped(1200, "print(cl.evaluate('y', 'p', data='.').to_json())", folder=tmp_path)
    assert ran.returncode == 0, ran.stderr[-1000:]
    result = json.loads(ran.stdout)
    assert result["rows"] == 25 * len(part)
    assert result["metrics"]["roc_auc"]["value"] == pytest.approx(cl.roc_auc("y", "p", data=part))
