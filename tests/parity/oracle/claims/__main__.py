"""What the chapters say about PyTorch, where no twin shows it, tried on PyTorch itself.

    tests/parity/oracle/run tests/parity/oracle/claims [-k Lesson12]

Bytes are measured on the mock GPU. It computes no values, so those are compared on the CPU.
The figures are those of the oracle's default version of PyTorch.
"""

import gc
import sys
import unittest

gc.disable()  # so that nothing is freed in the middle of a measurement
unittest.main(module=None, argv=[*sys.argv, "part_one", "part_two"], buffer=True)
