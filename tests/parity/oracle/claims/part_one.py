"""Lessons 00 to 15."""

import copy
import gc
import io
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from support import (
    ACTIVATION,
    MIB,
    Claims,
    Transformer,
    activation,
    allocated,
    gradients,
    growth,
    growth_of_a_total,
    held,
    peak,
    saved_by,
    shares_storage,
    twin,
)
from torch import Tensor, nn
from torch.autograd.graph import save_on_cpu, saved_tensors_hooks
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.checkpoint import checkpoint


class Lesson01(Claims):
    def test_a_checkpointed_output_holds_each_blocks_input_even_on_the_host(self) -> None:
        model = Transformer()
        self.assertEqual(held(lambda: model(activation()).cpu()), 4 * ACTIVATION)
        self.assertEqual(held(lambda: model(activation()).detach()), ACTIVATION)

    def test_under_autocast_each_output_holds_a_copy_of_the_weights(self) -> None:
        layer, x = nn.Linear(512, 512, device="cuda"), torch.randn(1, 512, device="cuda")
        forward, outputs = torch.autocast("cuda")(lambda: layer(layer(x))), []
        self.assertGreater(growth(lambda: outputs.append(forward())), layer.weight.nbytes // 2)


class Lesson02(Claims):
    def test_a_total_of_trained_losses_is_flat_with_checkpoints_too(self) -> None:
        model = Transformer()
        self.assertEqual(growth_of_a_total(lambda: model(activation()).mean()), 0)

    def test_but_not_if_frozen_embeddings_are_made_to_require_a_gradient(self) -> None:
        model = Transformer()
        self.assertEqual(growth_of_a_total(lambda: model(activation(True)).mean()), 2 * ACTIVATION)

    def test_nor_if_a_reentrant_checkpoints_function_has_captured_a_tensor(self) -> None:
        x = activation(True)

        def next_loss(is_reentrant: bool) -> Tensor:
            masked = partial(torch.mul, other=activation())
            return checkpoint(masked, x, use_reentrant=is_reentrant).mean()

        self.assertEqual(growth_of_a_total(partial(next_loss, True)), ACTIVATION)
        self.assertEqual(growth_of_a_total(partial(next_loss, False)), 0)

    def test_zero_plus_a_loss_has_a_graph(self) -> None:
        self.assertIsNotNone((0 + activation(True).mean()).grad_fn)

    def test_item_waits_for_the_gpu_and_a_detached_total_does_not(self) -> None:
        loss, total = activation(True).mean(), torch.zeros((), device="cuda")
        torch.cuda.set_sync_debug_mode("error")
        self.addCleanup(torch.cuda.set_sync_debug_mode, "default")
        self.assertEqual(growth(lambda: total.add_(loss.detach())), 0)
        self.assertRaisesRegex(RuntimeError, "synchroniz", loss.item)

    def test_data_hides_a_change_that_detach_reports(self) -> None:
        x = torch.zeros((), requires_grad=True)
        reported, hidden = x.exp(), x.exp()
        reported.detach().zero_(), hidden.data.zero_()
        self.assertRaisesRegex(RuntimeError, "inplace operation", reported.backward)
        hidden.backward()
        self.assertEqual(x.grad, 0)  # the slope of exp at 0 is 1


class Lesson03(Claims):
    def test_without_its_checkpoints_one_batch_of_validation_needs_more_than_training(self) -> None:
        model = Transformer(8)
        training = peak(lambda: model(activation()).mean().backward())
        self.assertGreater(held(lambda: model.eval()(activation())), training)

    def test_without_a_graph_the_peak_does_not_depend_on_depth(self) -> None:
        runs = [partial(Transformer(blocks).eval(), activation()) for blocks in (2, 6)]
        modes = torch.no_grad(), torch.inference_mode()
        self.assertEqual(len({peak(mode(run)) for run in runs for mode in modes}), 1)

    def test_inference_tensors_need_a_clone_outside_the_block(self) -> None:
        weight, x = activation(True), torch.inference_mode()(activation)()
        self.assertRaisesRegex(RuntimeError, "saved for backward", x.mul, weight)
        self.assertRaisesRegex(RuntimeError, "Inplace update", x.add_, 1)
        self.assertRaisesRegex(RuntimeError, "version counter", lambda: x._version)
        x.clone().add_(1).mul(weight)

    def test_every_way_to_set_grad_mode_is_per_thread(self) -> None:
        for mode in (torch.no_grad, torch.inference_mode, partial(torch.set_grad_enabled, False)):
            with mode(), ThreadPoolExecutor() as pool:
                self.assertTrue(pool.submit(torch.is_grad_enabled).result())

    def test_a_block_around_a_yield_reaches_the_caller_and_a_decorator_does_not(self) -> None:
        def with_block() -> Iterator[bool]:
            with torch.no_grad():
                yield torch.is_grad_enabled()

        @torch.no_grad()
        def decorated() -> Iterator[bool]:
            yield torch.is_grad_enabled()

        for generator, caller in ((with_block, False), (decorated, True)):
            modes = [(inside, torch.is_grad_enabled()) for inside in generator()]
            self.assertEqual(modes, [(False, caller)])


class Lesson04(Claims):
    def test_the_two_errors_of_a_state_that_is_not_detached(self) -> None:
        for retains, message in ((False, "second time.*retain_graph=True"), (True, "inplace")):
            cell, state = nn.LSTMCell(2, 2), None
            optimizer = torch.optim.SGD(cell.parameters())
            with self.assertRaisesRegex(RuntimeError, message):
                for _ in range(3):
                    state = cell(torch.ones(1, 2), state)
                    state[0].sum().backward(retain_graph=retains)
                    optimizer.step()

    def test_the_fused_cell_holds_about_twice_as_much(self) -> None:
        written_out, fused = twin("04")["Lstm"](64, 64).cuda(), nn.LSTMCell(64, 64).cuda()

        def growth_of(cell: Callable[..., Any]) -> int:
            states = [written_out.zero_state(1024)]
            new_input = partial(torch.randn, 1024, 64, device="cuda")
            return growth(lambda: states.append(cell(new_input(), states.pop())))

        ratio = growth_of(fused) / growth_of(lambda x, state: written_out.cell(x, *state))
        self.assertAlmostEqual(ratio, 2, delta=0.2)

    def test_two_tensors_are_the_state_of_all_layers(self) -> None:
        _, state = nn.LSTM(2, 4, num_layers=3)(torch.ones(5, 1, 2))
        self.assertEqual([part.shape for part in state], [(3, 1, 4)] * 2)


class Lesson05(Claims):
    def test_the_sizes_of_segments(self) -> None:
        for size, segment in ((MIB, 2), (MIB + 1, 20), (10 * MIB, 10), (11 * MIB, 12)):
            torch.cuda.empty_cache()
            torch.empty(size, dtype=torch.uint8, device="cuda")
            self.assertEqual(torch.cuda.memory_reserved(), segment * MIB)


class Lesson06(Claims):
    def test_logits_without_a_name_are_gone_in_backward(self) -> None:
        model = twin("06")["Model"](2**20)

        def named() -> None:
            logits = model.logits()
            model.loss(logits).backward()

        named()  # so that both runs find gradients
        unnamed = peak(lambda: model.loss(model.logits()).backward())
        self.assertEqual(peak(named) - unnamed, 16 * MIB)

    def test_a_stored_exception_keeps_the_variables_of_its_frames(self) -> None:
        def fail() -> None:
            _hidden = activation()
            torch.empty(2**40, device="cuda")

        errors, before = [], allocated()
        try:
            fail()
        except torch.OutOfMemoryError as error:
            errors.append(error)
        self.assertEqual(allocated() - before, ACTIVATION)
        errors.clear()
        self.assertEqual(allocated(), before)


class Lesson07(Claims):
    def test_the_replayed_loss_can_be_scaled_and_added_to(self) -> None:
        lesson, model, x = twin("07"), Transformer(2, 0.1, "cpu"), torch.randn(2, 2, 4, 64)

        def backward(loss_fn: Callable[..., Any]) -> None:
            logits = model(x.flatten(0, 1)).view_as(x)
            loss, _sums = loss_fn(logits, logits.sigmoid(), x.sigmoid(), 5)
            (3 * loss + logits.tanh().mean()).backward()

        plain, replayed = (partial(backward, lesson[f"{n}_loss"]) for n in ("plain", "replayed"))
        torch.testing.assert_close(gradients(model, replayed), gradients(model, plain))

    def test_fork_rng_does_not_rewind_a_generator_of_ones_own(self) -> None:
        own = torch.Generator()
        with torch.random.fork_rng([]):
            first = torch.rand(()), torch.rand((), generator=own)
        self.assertEqual(torch.rand(()), first[0])
        self.assertNotEqual(torch.rand((), generator=own), first[1])


class Lesson08(Claims):
    def test_the_cache_is_right_for_a_checkpointed_transformer_with_dropout(self) -> None:
        lesson, model = twin("08"), Transformer(2, 0.3, "cpu")
        batches = list(torch.randn(6, 4, 64).split(2))
        arguments = model, batches, lambda embeddings: embeddings.sum(0).sin().mean()
        kept, cached = (partial(lesson[f"{n}_backward"], *arguments) for n in ("kept", "cached"))
        torch.testing.assert_close(gradients(model, cached), gradients(model, kept))

    def test_the_cache_replays_the_gpus_generator_although_its_inputs_are_on_the_host(self) -> None:
        model, states = Transformer(2, 0.3), []
        model.register_forward_hook(lambda *_: states.append(torch.cuda.get_rng_state().tolist()))
        twin("08")["cached_backward"](model, list(torch.randn(4, 4, 64).split(2)), torch.mean)
        self.assertNotEqual(states[0], states[1])
        self.assertEqual(states[:2], states[2:])

    def test_the_cache_gives_every_weight_a_gradient_under_autocast(self) -> None:
        model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 4)).cuda()
        with torch.autocast("cuda", torch.bfloat16):
            twin("08")["cached_backward"](model, [torch.ones(2, 4)] * 2, torch.mean)
        self.assertTrue(all(weight.grad is not None for weight in model.parameters()))


class Lesson09(Claims):
    def test_the_optimizer_keeps_the_weights_and_gradients_of_a_deleted_model(self) -> None:
        def optimizer_alone() -> object:
            model = nn.Linear(512, 512, bias=False, device="cuda")
            model(torch.ones(512, device="cuda")).sum().backward()
            return torch.optim.Adam(model.parameters())

        self.assertEqual(held(optimizer_alone), 2 * MIB)

    def test_adams_default_update_takes_one_more_copy_of_the_weights(self) -> None:
        model = Transformer()
        model(activation()).mean().backward()
        weights = sum(weight.nbytes for weight in model.parameters())
        for options, copies in (({}, 1), ({"fused": True}, 0)):
            optimizer = torch.optim.Adam(model.parameters(), **options)
            optimizer.step()
            self.assertAlmostEqual(peak(optimizer.step) / weights, copies, delta=0.05)

    def test_a_frozen_weight_gets_no_state_and_a_state_dict_is_no_copy(self) -> None:
        model = nn.Linear(4, 4)
        model.bias.requires_grad_(False)
        optimizer = torch.optim.Adam(model.parameters())
        model(torch.ones(4)).sum().backward()
        optimizer.step()
        self.assertEqual(len(optimizer.state), 1)
        self.assertTrue(shares_storage(model.state_dict()["weight"], model.weight))


class Lesson10(Claims):
    def test_which_ops_give_views(self) -> None:
        x = activation()
        views = (
            x.split(2)[0],
            x.unbind()[0],
            x[0, 1:3],
            x[0].float(),
            x[0].cuda(),
            x[0].contiguous(),
        )
        self.assertTrue(all(shares_storage(x, view) for view in views))
        copies = x[torch.tensor([0])], x[[0]], x[0].clone()
        self.assertFalse(any(shares_storage(x, other) for other in copies))
        self.assertRaisesRegex(RuntimeError, "view size", x.transpose(0, 1).view, -1)

    def test_which_copies_take_the_whole_storage(self) -> None:
        row, file = torch.zeros(256, 256)[0], io.BytesIO()
        torch.save(row, file)
        self.assertGreater(file.tell(), 256 * row.nbytes)
        self.assertEqual(copy.deepcopy(row).untyped_storage().nbytes(), 256 * row.nbytes)
        self.assertIs(row.cpu(), row)
        self.assertEqual(activation()[0, 0].cpu().untyped_storage().nbytes(), 64 * 4)

    def test_mse_loss_warns_of_a_broadcast(self) -> None:
        self.assertWarnsRegex(UserWarning, "broadcast", F.mse_loss, torch.ones(2, 1), torch.ones(2))


class Lesson11(Claims):
    def test_the_message_advises_on_fragmentation_where_there_is_none(self) -> None:
        retries = torch.cuda.memory_stats().get("num_alloc_retries", 0)
        with self.assertRaisesRegex(torch.OutOfMemoryError, "to avoid fragmentation"):
            torch.empty(2**40, device="cuda")
        self.assertEqual(torch.cuda.memory_stats()["num_alloc_retries"], retries + 1)


class Lesson12(Claims):
    def test_a_checkpoint_replays_dropout_only_on_the_gpus_of_positional_inputs(self) -> None:
        weight, states = torch.ones(4, device="cuda", requires_grad=True), []

        def segment(x: Tensor, *_: Tensor) -> Tensor:
            states.append(torch.cuda.get_rng_state())
            return F.dropout(x.cuda() * weight).sum()

        def replays(*inputs: Tensor, **keywords: Any) -> bool:
            checkpoint(segment, *inputs, use_reentrant=False, **keywords).backward()
            return torch.equal(*states[-2:])

        on_host = torch.ones(4)
        self.assertTrue(replays(on_host.cuda()))
        self.assertFalse(replays(on_host))
        self.assertFalse(replays(x=on_host.cuda()))
        self.assertTrue(replays(on_host, torch.empty(0, device="cuda")))

    def test_a_checkpoint_updates_batch_norm_twice_and_offloading_once(self) -> None:
        norm, x = nn.BatchNorm1d(2), torch.randn(4, 2)
        checkpoint(norm, x, use_reentrant=False).sum().backward()
        self.assertEqual(norm.num_batches_tracked, 2)
        with save_on_cpu():
            norm(x).sum().backward()
        self.assertEqual(norm.num_batches_tracked, 3)

    def test_a_reentrant_checkpoint_needs_an_input_that_requires_a_gradient(self) -> None:
        with self.assertWarnsRegex(UserWarning, "None of the inputs have requires_grad"):
            output = checkpoint(nn.Linear(2, 2), torch.ones(2), use_reentrant=True)
        self.assertFalse(output.requires_grad)

    def test_offloading_copies_weights_too_and_a_tensor_once_for_each_op(self) -> None:
        layer, x = nn.Linear(64, 64, device="cuda"), torch.randn(8, 64, device="cuda")
        saved = saved_by(lambda: layer(x.requires_grad_().tanh()))
        self.assertEqual(sum(shares_storage(tensor, saved[0]) for tensor in saved), 2)
        self.assertTrue(any(shares_storage(tensor, layer.weight) for tensor in saved))

    def test_offloading_takes_a_checkpoints_inputs_off_the_gpu(self) -> None:
        model = Transformer()
        with save_on_cpu():
            self.assertEqual(held(lambda: model(activation())), ACTIVATION)

    def test_frozen_first_blocks_save_nothing_unless_the_input_requires_a_gradient(self) -> None:
        model = Transformer()
        model.blocks[:3].requires_grad_(False)
        self.assertEqual(held(lambda: model(activation())), 2 * ACTIVATION)
        self.assertEqual(held(lambda: model(activation(True))), 5 * ACTIVATION)

    def test_anomaly_detection_shows_the_op_whose_tensor_was_overwritten(self) -> None:
        with torch.autograd.set_detect_anomaly(True):
            loss = nn.ReLU(inplace=True)(torch.ones(2, requires_grad=True).tanh()).sum()
            with self.assertWarnsRegex(UserWarning, r"(?s)TanhBackward0.*\.tanh\(\)"):
                self.assertRaisesRegex(RuntimeError, "inplace operation", loss.backward)


class Lesson13(Claims):
    def test_the_collector_frees_no_cycle_that_is_inside_autograd(self) -> None:
        def own_gradient() -> Tensor:
            leaf = activation(True)
            leaf.tanh().sum().backward(create_graph=True)
            return leaf

        def own_output() -> Tensor:
            with saved_tensors_hooks(lambda tensor: tensor, lambda tensor: tensor):
                return activation(True).tanh()

        for make in (own_gradient, own_output):
            before = allocated()
            make()
            gc.collect()
            self.assertGreaterEqual(allocated() - before, ACTIVATION)

    def test_without_a_graph_a_kept_output_makes_no_cycle(self) -> None:
        kept_exp, x = twin("13")["KeptExp"], activation(True)
        self.assertEqual(growth(lambda: kept_exp.apply(x)), ACTIVATION)
        self.assertEqual(growth(torch.no_grad()(lambda: kept_exp.apply(x))), 0)

    def test_dropping_its_handle_does_not_remove_a_hook(self) -> None:
        layer, calls = nn.Identity(), []
        layer.register_forward_hook(lambda *_: calls.append(1))
        gc.collect()
        layer(torch.ones(1))
        self.assertEqual(calls, [1])


class Lesson14(Claims):
    def test_grad_fn_does_not_tell_whether_attention_was_fused(self) -> None:
        q = torch.randn(2, 1024, 64, device="cuda", requires_grad=True)
        attend = partial(F.scaled_dot_product_attention, q[None], q[None], q[None])
        self.assertIn("ScaledDotProduct", attend().grad_fn.name())
        self.assertIsNone(torch.no_grad()(attend)().grad_fn)
        self.assertLess(peak(torch.no_grad()(attend)), 2 * 1024 * 1024 * 4)

    def test_sdpa_kernel_turns_the_fallback_into_an_error_in_inference_too(self) -> None:
        fused = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]
        good = torch.randn(1, 1, 1024, 64, device="cuda")
        for q in (good.double(), good[0, 0], good[None]):
            attend = partial(F.scaled_dot_product_attention, q, q, q)
            self.assertGreater(peak(attend), 1024 * 1024 * 4)
            with sdpa_kernel([*fused, SDPBackend.CUDNN_ATTENTION]), self.assertWarns(UserWarning):
                F.scaled_dot_product_attention(good, good, good)
                self.assertRaisesRegex(RuntimeError, "No available kernel", attend)

    def test_autocast_saves_attention_and_log_probabilities_in_both_types(self) -> None:
        model = twin("14")["Gpt"](100, 24, 16, 2, 1).cuda()
        tokens = torch.randint(100, (3, 24), device="cuda")

        @torch.autocast("cuda", torch.bfloat16)
        def loss() -> Tensor:
            logits = model.head(model.features(tokens))
            return F.cross_entropy(logits.flatten(0, 1), tokens.flatten())

        saved = saved_by(loss)
        for elements in (3 * 2 * 24 * 24, 3 * 24 * 100):
            types = {tensor.dtype for tensor in saved if tensor.numel() == elements}
            self.assertEqual(types, {torch.float32, torch.bfloat16})

    def test_a_backward_for_each_chunk_is_right_for_a_checkpointed_transformer(self) -> None:
        lesson, model = twin("14"), nn.Sequential(Transformer(2, 0.3, "cpu"), nn.Linear(64, 10))
        x, targets = torch.randn(2, 8, 64), torch.randint(10, (16,))

        def backward(way: str) -> None:
            lesson[way](model[1], [model[0](x).flatten(0, 1), targets], lambda: None)

        ways = (gradients(model, partial(backward, way)) for way in ("at_once", "chunk_by_chunk"))
        torch.testing.assert_close(*ways)
