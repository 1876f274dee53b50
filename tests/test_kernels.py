"""The cache of compiled code."""

import subprocess
import sys

HELPER = """
import numpy as np
from foveal.core.kernels import inlined, kernel
OFFSET, TABLE, FACTOR = 100, np.array([1000]), 2
@inlined
def inner(x):
    return FACTOR * x
@kernel
def outer(x):
    return inner(x) + 0
"""
USER = """
from foveal.core.kernels import kernel
from helper import OFFSET, TABLE, outer
@kernel
def total(x):
    return outer(x) + OFFSET + TABLE[0]
print(total(1), len(total.stats.cache_hits))
"""


def test_a_kernel_is_reused_until_a_callee_or_a_constant_in_another_file_changes(tmp_path):
    (tmp_path / "user.py").write_text(USER)

    def run(helper):
        (tmp_path / "helper.py").write_text(helper)
        return subprocess.check_output([sys.executable, "-B", tmp_path / "user.py"], text=True).split()

    assert [run(HELPER), run(HELPER + "# only a comment")] == [["1102", "0"], ["1102", "1"]]
    edits = {("100,", "200,"): "1202", ("1000", "3000"): "3102", ("), 2", "), 5"): "1105", ("R * x", "R + x"): "1103"}
    assert {edit: run(HELPER.replace(*edit))[0] for edit in edits} == edits
