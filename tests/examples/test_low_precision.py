"""The to_half and narrow_weights examples."""

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file

from examples import narrow_weights, to_half
from schedc import platforms
from tests.support.numbers import assert_same, quietly, samples


@pytest.mark.parametrize("target", ["c", "avx2", "avx512"])
@quietly
def test_to_half_rounds_as_numpy_does_at_every_length(target):
    kernel = to_half.schedule(platforms.get(target)).compile(target=target)
    for n in (*range(1, 70), len(samples("f32"))):
        x = samples("f32")[-n:]
        y = np.full(n + 1, 7, np.float16)
        kernel(bits=x.view(np.uint32), y=y[:n])
        assert_same(y[:n], x.astype(np.float16), "to_half", x)
        assert y[n] == 7


def test_weights_go_there_and_back_as_in_ml_dtypes(tmp_path, capsys):
    normal = np.random.default_rng(5).standard_normal((37, 11))
    tensors = {
        "edges": samples("f32"),
        "ordinary": normal.astype(np.float32),
        "half": normal.astype(np.float16),
        "brain": normal.astype(ml_dtypes.bfloat16),
        "zeros": np.zeros(40, np.float32),
        "empty": np.zeros(0, np.float32),
    }
    save_file({**tensors, "positions": np.arange(5)}, tmp_path / "model.safetensors")
    assert narrow_weights.main([str(tmp_path / "model.safetensors")]) == 0
    count = sum(tensor.size for tensor in tensors.values())
    assert capsys.readouterr().out.count(f"{count:,} weights, 0 results differ") == 3


def test_a_file_that_holds_no_weights_is_a_clear_error(tmp_path, capsys):
    (tmp_path / "text").write_text("not a model")
    save_file({"positions": np.arange(5)}, tmp_path / "integers")
    for name in ("missing", "text", "integers"):
        with pytest.raises(SystemExit):
            narrow_weights.main([str(tmp_path / name)])
        assert f"cannot use {tmp_path / name}" in capsys.readouterr().err
