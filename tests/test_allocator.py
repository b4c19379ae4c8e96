import platform
import subprocess
import sys

import pytest

# Lasting blocks lie between eight freed ones of 34 MB.
SCRIPT = """
import re, types
import numpy as np
from mmengine.evaluator import Evaluator
from mmbanks.allocator import keep_freed_memory
from mmbanks.engine.evaluator import BankEvaluator

def megabytes():
    return int(re.search(r'VmRSS:\\s*(\\d+)', open('/proc/self/status').read())[1]) / 1e3

keep_freed_memory()
evaluator = BankEvaluator(Evaluator([]), types.SimpleNamespace(frames=()))
start = megabytes()
pairs = [(np.ones(2**22), np.ones(2**17)) for _ in range(8)]
pairs = [small for _, small in pairs]
stranded = megabytes()
evaluator.process([{}] * 100)
print(stranded - start, megabytes() - start)
"""


@pytest.mark.skipif(platform.libc_ver()[0] != 'glibc', reason='only glibc is told to keep memory')
def test_an_evaluation_gives_back_stranded_memory():
    run = subprocess.run([sys.executable, '-c', SCRIPT], capture_output=True, check=True)
    before, after = map(float, run.stdout.split())
    assert before > 200 and after < 50
