"""What x86 vector code needs from the compiler and the CPU."""

from schedc.libs.memories import X86_HEADER

HEADER = X86_HEADER
AVX2_FEATURES = ("avx2", "fma", "f16c")
AVX512_FEATURES = (*AVX2_FEATURES, "avx512f", "avx512dq", "avx512bw", "avx512vl")
VNNI_FEATURES = (*AVX512_FEATURES, "avx512vnni", "avx512vbmi", "avx512bf16")
