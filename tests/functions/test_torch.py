from __future__ import annotations

from importlib import import_module

import numpy as np
import pytest

import schedc
from schedc import SchedcError, function, proc
from tests.functions.test_function import both_ways, compiled_only, moments, scaled  # noqa: F401

torch = pytest.importorskip("torch")
example = import_module("examples.torch_rmsnorm")
scaled_op = schedc.torch.custom_op("schedc_tests::scaled", scaled)


def values(*shape, **options):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randint(-8, 8, shape, generator=generator, **{"dtype": torch.float32, **options})


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_tensors_give_tensors(dtype, compiled_only):  # noqa: F811
    w = torch.nn.Parameter(values(5, dtype=dtype))
    x = values(2, 3, 5, dtype=dtype)
    layouts = x, x[0, 0], x.transpose(0, 1), x[:, ::2], x[0].expand(4, 3, 5)
    with pytest.raises(ValueError, match="(?s)`w` requires gradients.*custom_op"):
        scaled(x, w, 1.0)
    with torch.no_grad(), torch.device("meta"):
        results = [(each, scaled._slow_call(each, w, 1.0)) for each in (*layouts, x[:0])]
        compiled_only()
        results += [(each, scaled(each, w, 1.0)) for each in layouts]
    for each, y in results:
        assert type(y) is torch.Tensor and y.dtype == dtype and y.is_contiguous()
        assert torch.equal(y, each * w + 1)


def test_one_tensor_among_arrays_is_enough_and_autograd_hears_of_writes():
    f, a = function(moments, outputs=("total", "dot"), batch="m"), np.ones((2, 3), np.float32)
    seen = torch.zeros(2, dtype=torch.int32)
    for total, dot in both_ways(f, a, a, seen):
        assert torch.equal(total, torch.tensor(6.0)) and dot.tolist() == [3, 3]
    assert seen.tolist() == [2, 2] and seen._version == 2


@proc
def picked(n: size, k: size, x: f32[2 * n + 1], count: i32[1], y: f32[min(n, k)], z: f32[count[0]]):
    assert count[0] >= 1
    for i in range(min(n, k)):
        y[i] = x[2 * i]
    z[0] = 1.0


def test_opcheck():
    in_place = schedc.torch.custom_op("schedc_tests::moments", function(moments, outputs="dot"))
    sized = schedc.torch.custom_op("schedc_tests::picked", function(picked, outputs=("y", "z")))
    x, w = values(2, 3, 5, requires_grad=True), values(5, requires_grad=True)
    a, seen = values(2, 3), torch.zeros(2, dtype=torch.int32)
    torch.library.opcheck(example.rmsnorm, (x, w))
    torch.library.opcheck(scaled_op, (values(5, 3).T.bfloat16(), values(5).bfloat16(), 0.5))
    torch.library.opcheck(in_place, (a, a, torch.zeros(()), seen))
    torch.library.opcheck(sized, (values(9), torch.tensor([3], dtype=torch.int32), 2))
    with pytest.raises(SchedcError, match="in place, so it has no gradient"):
        in_place(a.clone().requires_grad_(), a, torch.zeros(()), seen)


def test_one_graph_serves_every_shape_and_exports():
    from torch._dynamo.testing import CompileCounterWithBackend

    norm, own = example.RMSNorm(6), example.pytorchs_own(6)
    counter = CompileCounterWithBackend("aot_eager")
    compiled = torch.compile(norm, backend=counter, fullgraph=True, dynamic=True)
    free = {0: torch.export.Dim("batch"), 1: torch.export.Dim("tokens")}
    exported = torch.export.export(norm, (values(2, 3, 6),), dynamic_shapes=(free,))
    assert "schedc_examples.rmsnorm" in str(exported.graph)
    for shape in (2, 3, 6), (7, 4, 6):
        x = values(*shape, requires_grad=True)
        torch.testing.assert_close(exported.module()(x), own(x))
        torch.testing.assert_close(
            torch.autograd.grad(compiled(x).sum(), (x, norm.weight)),
            torch.autograd.grad(own(x).sum(), (x, own.weight)),
        )
    assert counter.frame_count == 1


def test_a_gradient_that_was_not_registered_is_an_error():
    x, w = values(3, 5), values(5)
    y = scaled_op(x.clone().requires_grad_(), w=w, gain=1)
    assert torch.equal(y, x * w + 1)
    with pytest.raises(RuntimeError, match="no autograd formula"):
        y.sum().backward()
    with pytest.raises(SchedcError, match="no forward-mode gradient"):
        torch.func.jvp(lambda x: scaled_op(x, w, 1), (x,), (x,))
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level(), pytest.raises(SchedcError, match="no forward-mode gradient"):
        scaled_op(forward_ad.make_dual(x, x), w, 1)
    with forward_ad.dual_level():
        assert torch.equal(scaled(x, w, 1), y)
        with pytest.raises(SchedcError, match="`x` has a forward-mode gradient"):
            scaled(forward_ad.make_dual(x, x), w, 1)
    with pytest.raises(RuntimeError, match="gain"):
        scaled_op(x, w, torch.ones((), requires_grad=True))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_tracer_warns_that_it_cannot_see_into_a_function():
    x, w = values(3, 5), values(5)
    scaled(x, w, 1), scaled(x, w, 1)
    with pytest.warns(torch.jit.TracerWarning):
        torch.jit.trace(lambda x: scaled(x, w, 1), x, check_trace=False)


@pytest.mark.filterwarnings("ignore")
def test_the_dispatcher_is_passed_over_only_where_nothing_watches_it(monkeypatch):
    from torch.fx.experimental.proxy_tensor import make_fx

    x, w = values(3, 5), values(5)

    def call(x):
        return scaled_op(x, w, 1.0)

    call(x), call(x)  # now there is a way round
    assert "schedc_tests.scaled" in make_fx(call)(x).code
    assert "schedc_tests.scaled" in torch.fx.symbolic_trace(call).code
    assert "schedc_tests::scaled" in str(torch.jit.trace(call, x).graph)
    assert torch.equal(torch.vmap(call)(x), x * w + 1)
    assert scaled_op(x.to("meta"), w.to("meta"), 1.0).shape == x.shape
    with torch.autograd.profiler.profile() as profile:
        call(x)
    assert "schedc_tests::scaled" in [event.name for event in profile.function_events]
    wide = x.double(), w.double(), 1.0
    scaled_op(*wide)
    monkeypatch.setattr(scaled_op, "_opoverload", None)
    assert torch.equal(scaled_op(*wide), x * w + 1)
    with torch.inference_mode():
        assert torch.equal(call(x), x * w + 1)
    assert torch.equal(call(x), x * w + 1)


def test_autocast_applies_once_it_is_registered():
    op, x, w = schedc.torch.custom_op("schedc_tests::cast", scaled), values(3, 5), values(5)
    with torch.autocast("cpu"):
        assert {op(x, w, 1).dtype for _ in range(3)} == {torch.float32}
        torch.library.register_autocast("schedc_tests::cast", "cpu", torch.bfloat16)
        assert {op(x, w, 1).dtype for _ in range(3)} == {torch.bfloat16}


def test_a_tensor_with_no_memory_is_refused_by_a_function_and_taken_by_an_operator():
    x, w = values(3, 5), values(5)
    assert torch.equal(torch.func.functionalize(scaled_op)(x, w, 1), scaled(x, w, 1))
    with pytest.raises(SchedcError, match="`x` is a tensor whose memory cannot be used"):
        torch.func.functionalize(scaled)(x, w, 1)


def test_the_example_trains_as_pytorchs_own_layer_does():
    ours, theirs = example.train(example.RMSNorm, 40), example.train(example.pytorchs_own, 40)
    np.testing.assert_allclose(ours, theirs, rtol=1e-3)
    assert ours[-1] < ours[0] / 2


def test_an_operators_refusal_shows_the_callers_line():
    with pytest.raises(SchedcError, match=r"(?s)`w` must have shape.*scaled_op\(values"):
        scaled_op(values(3, 5), values(4), 1.0)


def test_bad_declarations():
    with pytest.raises(SchedcError, match="library::name"):
        schedc.torch.custom_op("scaled", scaled)
    with pytest.raises(SchedcError, match="schedc.function"):
        schedc.torch.custom_op("schedc_tests::bare", moments)
