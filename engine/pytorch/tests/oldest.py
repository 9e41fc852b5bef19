"""Only `.ci/pytorch --oldest` runs this file. It shows that such a run takes the paths it is for."""

import torch
from support import MIB, holder, mib
from vramlings import explain
from vramlings.scan import OLDEST_PYTORCH, saved


def test_this_is_the_oldest_pytorch_that_the_package_accepts() -> None:
    major, minor = OLDEST_PYTORCH
    assert (major, minor) <= torch.__version__ < (major, minor + 1)


def test_saved_tensors_are_read_from_memory() -> None:
    _plain = mib(1, requires_grad=True).exp().sum()
    with torch.autograd.graph.saved_tensors_hooks(lambda x: [x.detach()], lambda kept: kept[0]):
        _packed = mib(2, requires_grad=True).exp().sum()
    moment = explain()
    # The layout is checked before each read from memory, and at no other time.
    assert saved._check_layout.cache_info().hits > 0
    # Each holds its leaf, the result that `exp` has saved, and its own 512 bytes.
    assert holder(moment, "_plain").bytes == 2 * MIB + 512
    assert holder(moment, "_packed").bytes == 4 * MIB + 512
