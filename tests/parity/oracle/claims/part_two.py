"""Lessons 16 to 21."""

import gc
import warnings
from collections.abc import Callable
from functools import partial

import torch
import torch.nn.functional as F
from support import MIB, Claims, allocated, growth, held, peak, twin
from torch import Tensor, nn
from torch.autograd.graph import saved_tensors_hooks
from torch.distributed.checkpoint.state_dict import StateDictOptions, get_model_state_dict
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right
from torch.utils.checkpoint import checkpoint

randn = partial(torch.randn, device="cuda")
attend = F.scaled_dot_product_attention
# One head's attention matrix for 1,024 tokens, in f32.
MATRIX = 4 * MIB


class Lesson16(Claims):
    def setUp(self) -> None:
        super().setUp()
        self.layer, self.x = nn.Linear(1024, 1024, bias=False).cuda(), randn(1, 1024)

    def test_the_default_type_is_f16(self) -> None:
        with torch.autocast("cuda"):
            self.assertEqual(self.layer(self.x).dtype, torch.float16)

    def test_the_cache_keeps_a_deleted_model_until_it_is_cleared(self) -> None:
        with torch.no_grad(), torch.autocast("cuda"):
            self.layer.eval()(self.x)
            before = allocated()
            del self.layer
            gc.collect()
            torch.cuda.empty_cache()
            self.assertEqual(allocated(), before)
            torch.clear_autocast_cache()
            self.assertEqual(before - allocated(), 6 * MIB)

    def test_a_disabled_outer_block_keeps_a_stale_cast(self) -> None:
        torch.manual_seed(0)
        layer, x = nn.Linear(4, 1), torch.ones(4)
        forward = torch.autocast("cpu", torch.bfloat16)(lambda: layer(x).item())
        with torch.autocast("cpu", enabled=False):
            first = forward()
            layer.weight.data += 1
            self.assertEqual(forward(), first)
        self.assertAlmostEqual(forward(), first + 4, delta=0.1)

    def test_the_errors_on_the_way(self) -> None:
        made_for_inference = torch.inference_mode()(self.layer)(self.x)
        with self.assertRaisesRegex(RuntimeError, "Inference tensors cannot be saved for backward"):
            self.layer(made_for_inference)
        self.layer.half()
        with self.assertRaisesRegex(RuntimeError, "mat1 and mat2 .* same dtype"):
            self.layer(self.x)
        scaler = torch.amp.GradScaler()
        scaler.scale(self.layer(self.x.half()).sum()).backward()
        with self.assertRaisesRegex(ValueError, "Attempting to unscale FP16 gradients"):
            scaler.step(torch.optim.SGD(self.layer.parameters()))


def heads(size: int = 64, dtype: torch.dtype = torch.bfloat16, tokens: int = 1024) -> Tensor:
    return randn(1, 2, tokens, size, dtype=dtype, requires_grad=True)


class Lesson17(Claims):
    def is_fused(self, q: Tensor, mask: Tensor | None = None, dropout: float = 0.0) -> bool:
        """The fallback saves a matrix for each of at least two heads."""
        return held(partial(attend, q, q, q, mask, dropout)) < 2 * MATRIX

    def test_an_odd_head_size_falls_back_only_with_a_mask_or_in_f32(self) -> None:
        mask = torch.ones(1024, 1024, dtype=torch.bool, device="cuda")
        self.assertTrue(self.is_fused(heads(50)))
        self.assertFalse(self.is_fused(heads(50), mask))
        self.assertFalse(self.is_fused(heads(50, torch.float32)))
        self.assertTrue(self.is_fused(heads(56), mask) and self.is_fused(heads(56, torch.float32)))

    def test_a_transposed_mask_falls_back_and_swapped_heads_do_not(self) -> None:
        mask = randn(1024, 1024, dtype=torch.bfloat16).T
        self.assertFalse(self.is_fused(heads(), mask))
        self.assertTrue(self.is_fused(heads(), mask.contiguous()))
        self.assertTrue(self.is_fused(heads().view(1, 1024, 2, 64).transpose(1, 2)))

    def test_a_fused_call_with_three_dimensions_has_the_name_of_a_squeeze(self) -> None:
        q = heads()[0]
        self.assertIn("Squeeze", attend(q, q, q).grad_fn.name())
        self.assertLess(held(lambda: attend(q, q, q)), MATRIX / 8)

    def test_an_additive_mask_is_copied_if_it_is_cast_or_padded(self) -> None:
        def copies(tokens: int, dtype: torch.dtype) -> bool:
            q, mask = heads(tokens=tokens), randn(tokens, tokens, dtype=dtype)
            call = torch.autocast("cuda", torch.bfloat16)(partial(attend, q, q, q, mask))
            return held(call) > 2 * tokens * tokens

        self.assertFalse(copies(1024, torch.bfloat16))
        self.assertTrue(copies(1024, torch.float32) and copies(1023, torch.bfloat16))

    def test_masks_that_give_a_wrong_result(self) -> None:
        torch.manual_seed(0)
        q, k, v = (torch.randn(1, 1, tokens, 8) for tokens in (2, 5, 5))
        visible = torch.ones(2, 5, dtype=torch.bool).tril(3)
        right = attend(q, k, v, visible)
        torch.testing.assert_close(attend(q, k, v, causal_lower_right(2, 5)), right)
        for wrong in (attend(q, k, v, visible.float()), attend(q, k, v, is_causal=True)):
            self.assertFalse(torch.allclose(wrong, right))

    def test_multihead_attention_makes_the_matrix_unless_told_not_to(self) -> None:
        layer, x = nn.MultiheadAttention(64, 1, batch_first=True).cuda(), randn(1, 1024, 64)
        self.assertGreater(held(lambda: layer(x, x, x)[0]), MATRIX)
        self.assertLess(held(lambda: layer(x, x, x, need_weights=False)[0]), MATRIX / 2)

    def test_dropout_stays_fused_and_saves_no_mask(self) -> None:
        q = heads()
        self.assertTrue(self.is_fused(q, dropout=0.1))
        self.assertEqual(*(held(partial(attend, q, q, q, None, p)) for p in (0.0, 0.1)))

    def test_a_learned_mask_is_fused_but_its_gradient_is_a_matrix_for_each_head(self) -> None:
        q, bias = randn(4, 2, 1024, 64, requires_grad=True), randn(1024, 1024, requires_grad=True)
        self.assertTrue(self.is_fused(q, bias))
        self.assertGreater(peak(attend(q, q, q, bias).sum().backward), 8 * MATRIX)


class Lesson18(Claims):
    def test_any_sum_of_narrow_integers_copies_them_to_the_type_of_the_result(self) -> None:
        for dtype in (torch.bool, torch.uint8, torch.int32):
            mask = torch.ones(1024, 1024, dtype=dtype, device="cuda")
            for count in (mask.sum, partial(mask.sum, 1)):
                self.assertEqual(peak(count) // MIB, 8)
        self.assertEqual(peak(partial(mask.bool().sum, dtype=torch.int32)) // MIB, 4)

    def test_a_narrow_count_is_wrong_with_no_error(self) -> None:
        mask = torch.ones(2**24 + 1, dtype=torch.bool)
        self.assertEqual(mask[:300].sum(dtype=torch.uint8).item(), 44)
        self.assertEqual(mask.sum(dtype=torch.float32).item(), 2**24)

    def test_sgd_copies_the_weights_only_with_weight_decay(self) -> None:
        weights = [randn(512, 512, requires_grad=True) for _ in range(4)]
        for weight in weights:
            weight.grad = torch.zeros_like(weight)
        peaks = [peak(torch.optim.SGD(weights, weight_decay=decay).step) for decay in (0, 0.1)]
        self.assertEqual(peaks, [0, 4 * MIB])

    def test_matmul_copies_several_shared_matrices_but_not_one(self) -> None:
        x, w = randn(128, 4, 1, 256), randn(4, 256, 256)
        for shared in (w, w[None], w.expand(128, -1, -1, -1)):
            self.assertGreater(peak(partial(x.matmul, shared)), 128 * w.nbytes)
        for one in (w[0], w[:1]):
            self.assertLess(peak(partial(x.matmul, one)), 16 * w.nbytes)


class Lesson19(Claims):
    def setUp(self) -> None:
        super().setUp()
        self.x = randn(512, 512, requires_grad=True)

    def test_a_penalty_needs_both_graphs(self) -> None:
        for options, message in (
            ({}, "element 0 of tensors does not require grad and does not have a grad_fn"),
            ({"create_graph": True, "retain_graph": False}, "through the graph a second time"),
        ):
            (slope,) = torch.autograd.grad(self.x.tanh().sum(), self.x, **options)
            self.assertRaisesRegex(RuntimeError, message, slope.sum().backward)

    def test_zero_grad_breaks_the_cycle_of_a_weight(self) -> None:
        def step(clears: bool) -> None:
            layer = nn.Linear(512, 512, bias=False).cuda()
            with warnings.catch_warnings(action="ignore"):
                layer(self.x.detach()).tanh().sum().backward(create_graph=True)
            if clears:
                layer.zero_grad()

        self.assertEqual(growth(partial(step, True)), 0)
        self.assertGreaterEqual(growth(partial(step, False)), 2 * MIB)

    def test_a_pack_hook_leaks_only_if_it_returns_its_argument(self) -> None:
        def leak(pack: Callable[[Tensor], Tensor]) -> int:
            return growth(partial(saved_with, pack))

        def saved_with(pack: Callable[[Tensor], Tensor]) -> None:
            with saved_tensors_hooks(pack, lambda packed: packed):
                self.x.tanh()

        self.assertEqual([leak(Tensor.detach), leak(Tensor.clone), leak(Tensor.cpu)], [0, 0, 0])
        self.assertEqual(leak(lambda saved: saved.to(torch.float32)), MIB)

    def test_fused_attention_has_no_second_derivative(self) -> None:
        def penalty() -> None:
            q = heads(dtype=torch.float32)
            (slope,) = torch.autograd.grad(attend(q, q, q).sum(), q, create_graph=True)
            slope.sum().backward()

        message = "derivative for aten::_scaled_dot_product_efficient_attention_backward is not"
        self.assertRaisesRegex(RuntimeError, message, penalty)
        with sdpa_kernel(SDPBackend.MATH):
            penalty()

    def test_a_reentrant_checkpoint_refuses_grad(self) -> None:
        total = checkpoint(torch.tanh, self.x, use_reentrant=True).sum()
        message = r"When use_reentrant=True, torch.utils.checkpoint is incompatible with \.grad"
        self.assertRaisesRegex(RuntimeError, message, torch.autograd.grad, total, self.x)


class Lesson20(Claims):
    """The twin's model has eight weights of 16 MiB, and here eight ranks share it."""

    def setUp(self) -> None:
        super().setUp()
        self.lesson, self.x = twin("20"), randn(1, 2048)
        self.enterContext(self.lesson["fake_group"](8))
        self.model = self.lesson["new_model"]()

    def shard(self) -> None:
        self.lesson["sharded"](self.model)

    def backward(self) -> None:
        self.model(self.x).sum().backward()

    def test_an_optimizer_from_before_sharding_holds_whole_weights_that_never_learn(self) -> None:
        optimizer = torch.optim.AdamW(self.model.parameters())
        self.shard()
        self.backward()
        self.assertTrue(all(old.grad is None for old in optimizer.param_groups[0]["params"]))
        before = allocated()
        del optimizer
        gc.collect()
        self.assertEqual(before - allocated(), 128 * MIB)

    def test_without_communication_the_gradients_stay_whole(self) -> None:
        self.shard()
        for syncs, mib in ((True, 16), (False, 128)):
            self.model.set_requires_gradient_sync(syncs)
            self.model.zero_grad()
            before = allocated()
            self.backward()
            self.assertEqual((allocated() - before) // MIB, mib)

    def test_a_full_state_dict_is_on_the_gpu_unless_it_is_offloaded(self) -> None:
        self.shard()
        for offloads, mib in ((False, 128), (True, 16)):
            options = StateDictOptions(full_state_dict=True, cpu_offload=offloads)
            gather = partial(get_model_state_dict, self.model, options=options)
            self.assertEqual(peak(gather) // MIB, mib)

    def test_clipping_gathers_no_gradient(self) -> None:
        self.shard()
        self.backward()
        self.assertLess(peak(lambda: nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)), MIB)


class Lesson21(Claims):
    def loss(self, **options: bool) -> tuple[Tensor, Tensor]:
        hidden, head = (torch.randn(rows, 4, requires_grad=True) for rows in (8, 16))
        chosen = nn.LinearCrossEntropyOptions(**options)
        return F.linear_cross_entropy(hidden, head, torch.arange(8), options=chosen), hidden

    def test_a_second_backward_of_linear_cross_entropy_must_be_allowed(self) -> None:
        def twice(**options: bool) -> None:
            loss, _ = self.loss(**options)
            loss.backward(retain_graph=True)
            loss.backward()

        self.assertRaisesRegex(RuntimeError, "retain_graph", twice)
        twice(allow_retain_graph=True)

    def test_it_has_no_second_derivative(self) -> None:
        (slope,) = torch.autograd.grad(*self.loss(allow_retain_graph=True), create_graph=True)
        self.assertFalse(slope.requires_grad)
