"""The x86 instructions that Exo's programs use, with Exo's names and parameters.

Each does what its body says. In particular a masked one leaves its other lanes unchanged.
"""

from __future__ import annotations

from schedc import Procedure, instr_from_source
from schedc.libs.memories import AVX2, AVX512, X86_HEADER
from schedc.platforms.kit import Operation, make_instruction
from schedc.platforms.kit.operations import bits

INSTRUCTIONS: dict[str, Procedure] = {}


def _declare(name: str, signature: str, statement: str, c: str, *asserts: str) -> None:
    """The name gives the register file, and the first vector operand's type gives the lanes."""
    operation = Operation(signature, statement, asserts)
    element = bits(next(o.type for o in operation.operands if o.type != "size"))
    is_wide = name.startswith("mm512")
    INSTRUCTIONS[name] = make_instruction(
        name,
        operation,
        c,
        lanes=(512 if is_wide else 256) // element,
        memory=AVX512 if is_wide else AVX2,
        c_global=X86_HEADER,
        requires=("avx512f",) if is_wide else ("avx2", "fma") if "fmadd_p" in c else ("avx2",),
    )


_COPY = "dst[i] = src[i]"
_ARITHMETIC = {"add": "+", "sub": "-", "mul": "*", "div": "/"}


def _declare_floats(t: str, p: str, s: str) -> None:
    """`p` is the suffix for packed lanes of type `t`, and `s` for a single one."""
    pair = f"dst: {t}, src: {t}"
    _declare(f"mm256_setzero_{p}", f"dst: {t}", "dst[i] = 0.0", f"_mm256_setzero_{p}()")
    _declare(f"mm256_loadu_{p}", f"{pair} memory", _COPY, f"_mm256_loadu_{p}({{src}})")
    store = f"_mm256_storeu_{p}({{dst}}, {{src}})"
    _declare(f"mm256_storeu_{p}", f"dst: {t} memory, src: {t}", _COPY, store)
    _declare(f"avx2_reg_copy_{p}", pair, _COPY, "{src}")
    splat = f"_mm256_set1_{p}"
    broadcast = f"mm256_broadcast_{s}"
    _declare(broadcast, f"out: {t}, val: {t}[1] memory", "out[i] = val[0]", splat + "(*{val})")
    _declare(f"{broadcast}_scalar", f"out: {t}, val: {t} scalar", "out[i] = val", splat + "({val})")
    for name, symbol in _ARITHMETIC.items():
        _declare(
            f"mm256_{name}_{p}",
            f"out: {t}, x: {t}, y: {t}",
            f"out[i] = x[i] {symbol} y[i]",
            f"_mm256_{name}_{p}({{x}}, {{y}})",
        )
    _declare(
        f"mm256_fmadd_{p}",
        f"dst: {t}, src1: {t}, src2: {t}",
        "dst[i] += src1[i] * src2[i]",
        f"_mm256_fmadd_{p}({{src1}}, {{src2}}, {{dst}})",
    )
    add = f"_mm256_add_{p}({{dst}}, {{src}})"
    _declare(f"avx2_reduce_add_wide_{p}", pair, "dst[i] += src[i]", add)
    _declare(f"avx2_sign_{p}", pair, "dst[i] = -src[i]", f"_mm256_xor_{p}({{src}}, {splat}(-0.0))")
    _declare(
        f"avx2_select_{p}",
        f"out: {t}, x: {t}, v: {t}, y: {t}, z: {t}",
        "out[i] = select(x[i], v[i], y[i], z[i])",
        f"_mm256_blendv_{p}({{z}}, {{y}}, _mm256_cmp_{p}({{x}}, {{v}}, _CMP_LT_OQ))",
    )
    vector, total = ("__m256", "cvtss_f32") if t == "f32" else ("__m256d", "cvtsd_f64")
    steps = [
        f"{vector} schedc_sum = _mm256_add_{p}({{x}}, _mm256_permute2f128_{p}({{x}}, {{x}}, 1));",
        *[f"schedc_sum = _mm256_hadd_{p}(schedc_sum, schedc_sum);"] * (2 if t == "f32" else 1),
        f"{{result}} += _mm256_{total}(schedc_sum);",
    ]
    _declare(
        f"avx2_assoc_reduce_add_{p}",
        f"x: {t}, result: {t} scalar",
        "result += x[i]",
        "\n  ".join(["{", *steps]) + "\n}",
    )


def _declare_avx2() -> None:
    _declare_floats("f32", "ps", "ss")
    _declare_floats("f64", "pd", "sd")
    _declare("avx2_set0_ps", "out: f32", "out[i] = 0.0", "_mm256_setzero_ps()")
    _declare(
        "mm256_fmadd_ps_broadcast",
        "dst: f32, lhs: f32, rhs: f32[1] memory",
        "dst[i] += lhs[i] * rhs[0]",
        "_mm256_fmadd_ps({lhs}, _mm256_set1_ps(*{rhs}), {dst})",
    )
    _declare(
        "avx2_fmadd_memu_ps",
        "dst: f32 memory, val: f32",
        "dst[i] += val[i]",
        "_mm256_storeu_ps({dst}, _mm256_add_ps(_mm256_loadu_ps({dst}), {val}))",
    )
    for half, (name, lane) in enumerate([("lower", "i"), ("upper", "4 + i")]):
        _declare(
            f"avx2_convert_f32_{name}_to_f64",
            "dst: f64, src: f32[8]",
            f"dst[i] = src[{lane}]",
            f"_mm256_cvtps_pd(_mm256_extractf128_ps({{src}}, {half}))",
        )
    load, store = "_mm256_loadu_si256((const void *){src})", "_mm256_storeu_si256((void *){dst}, "
    _declare("mm256_loadu_si256", "dst: ui16, src: ui16 memory", _COPY, load)
    _declare("mm256_storeu_si256", "dst: ui16 memory, src: ui16", _COPY, store + "{src})")
    add = "_mm256_add_epi16({x}, {y})"
    _declare("mm256_add_epi16", "out: ui16, x: ui16, y: ui16", "out[i] = x[i] + y[i]", add)
    third = "_mm256_srli_epi16(_mm256_mulhi_epu16({x}, _mm256_set1_epi16((int16_t)0xaaab)), 1)"
    _declare("avx2_ui16_divide_by_3", "out: ui16, x: ui16", "out[i] = x[i] / 3.0", third)


def _declare_avx2_masked() -> None:
    def mask(count: str) -> str:
        lanes = "_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)"
        return f"_mm256_cmpgt_epi32(_mm256_set1_epi32((int){{{count}}}), {lanes})"

    def prefix(name: str, signature: str, statement: str, value: str) -> None:
        if name != "store_ps":
            old = "{" + statement.partition("[")[0] + "}"
            value = f"_mm256_blendv_ps({old}, {value}, _mm256_castsi256_ps({mask('bound')}))"
        statement = f"if i < bound:\n    {statement}"
        _declare(
            f"mm256_prefix_{name}", f"{signature}, bound: size", statement, value, "bound <= 8"
        )

    load = f"_mm256_maskload_ps({{src}}, {mask('bound')})"
    prefix("load_ps", "dst: f32, src: f32 memory", _COPY, load)
    store = f"_mm256_maskstore_ps({{dst}}, {mask('bound')}, {{src}})"
    prefix("store_ps", "dst: f32 memory, src: f32", _COPY, store)
    for name, symbol in _ARITHMETIC.items():
        value = f"_mm256_{name}_ps({{x}}, {{y}})"
        prefix(f"{name}_ps", "out: f32, x: f32, y: f32", f"out[i] = x[i] {symbol} y[i]", value)
    splat = "_mm256_set1_ps(*{val})"
    prefix("broadcast_ss", "out: f32, val: f32[1] memory", "out[i] = val[0]", splat)
    _declare(
        "avx2_mask_storeu_ps",
        "N: size, dst: f32[N] memory, src: f32",
        f"if i < N:\n    {_COPY}",
        f"_mm256_maskstore_ps({{dst}}, {mask('N')}, {{src}})",
        "N <= 8",
    )


def _declare_avx512() -> None:
    def plain(name: str, signature: str, statement: str, arguments: str) -> None:
        _declare(f"mm512_{name}_ps", signature, statement, f"_mm512_{name}_ps({arguments})")

    def masked(name: str, signature: str, statement: str, c: str, *asserts: str) -> None:
        mask = "(__mmask16)({N} < 16 ? (1u << {N}) - 1 : 0xffffu)"
        statement = f"if i < N:\n    {statement}"
        c = "_mm512_" + c.replace("MASK", mask)
        _declare(f"mm512_{name}_ps", f"N: size, {signature}", statement, c, *asserts)

    add = ("out: f32, x: f32, y: f32", "out[i] = x[i] + y[i]")
    fmadd = ("A: f32, B: f32, C: f32", "C[i] += A[i] * B[i]")
    set1 = ("dst: f32, src: f32[1] memory", "dst[i] = src[0]")
    plain("setzero", "dst: f32", "dst[i] = 0.0", "")
    plain("loadu", "dst: f32, src: f32 memory", _COPY, "{src}")
    plain("storeu", "dst: f32 memory, src: f32", _COPY, "{dst}, {src}")
    plain("set1", *set1, "*{src}")
    plain("add", *add, "{x}, {y}")
    plain("fmadd", *fmadd, "{A}, {B}, {C}")
    relu = "_mm512_max_ps({src}, _mm512_setzero_ps())"
    _declare("mm512_relu_ps", "dst: f32, src: f32", "dst[i] = relu(src[i])", relu)
    store, load = "mask_storeu_ps({dst}, MASK, {src})", "mask_loadu_ps({dst}, MASK, {src})"
    masked("mask_storeu", "dst: f32[N] memory, src: f32", _COPY, store, "N <= 16")
    masked("maskz_loadu", "dst: f32, src: f32[N] memory", _COPY, load, "N <= 16")
    masked("mask_add", *add, "mask_add_ps({out}, MASK, {x}, {y})")
    masked("mask_fmadd", *fmadd, "mask3_fmadd_ps({A}, {B}, {C}, MASK)", "N <= 16")
    masked("mask_set1", *set1, "mask_mov_ps({dst}, MASK, _mm512_set1_ps(*{src}))", "N <= 16")


_declare_avx2()
_declare_avx2_masked()
_declare_avx512()

# C compilers know localities 0 to 3. Exo allows up to 7, which here all mean the nearest cache.
INSTRUCTIONS["prefetch"] = instr_from_source(
    "def prefetch(A: [R][1], locality_hint: size):\n    assert locality_hint < 8\n    pass\n",
    "__builtin_prefetch(&{A_data}, 0, "
    "{locality_hint:constant} < 3 ? {locality_hint:constant} : 3);",
)
