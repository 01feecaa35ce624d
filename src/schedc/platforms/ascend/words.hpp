#ifndef SCHEDC_CCE_WORDS
#define SCHEDC_CCE_WORDS
// The intrinsics write their first argument. The math sequences want them as expressions.
#define SCHEDC_CCE_WORD(name)                                                         \
  template <class V, class... Operands>                                               \
  static __aicore__ inline V schedc_##name(vector_bool all, Operands... operands) {   \
    V y;                                                                              \
    name(y, operands..., all, MODE_ZEROING);                                          \
    return y;                                                                         \
  }
SCHEDC_CCE_WORD(vdup)
SCHEDC_CCE_WORD(vadd)
SCHEDC_CCE_WORD(vsub)
SCHEDC_CCE_WORD(vmul)
SCHEDC_CCE_WORD(vdiv)
SCHEDC_CCE_WORD(vsqrt)
SCHEDC_CCE_WORD(vand)
SCHEDC_CCE_WORD(vor)
SCHEDC_CCE_WORD(vshls)
SCHEDC_CCE_WORD(vshrs)

template <class V, class Other> static __aicore__ inline V schedc_viewed(Other x) { return (V &)x; }

template <class V, class Other>
static __aicore__ inline vector_bool schedc_less(vector_bool all, Other a, Other b) {
  vector_bool y;
  vcmp_lt(y, (V &)a, (V &)b, all);
  return y;
}

template <class V> static __aicore__ inline V schedc_vsel(vector_bool mask, V a, V b) {
  V y;
  vsel(y, a, b, mask);
  return y;
}
#endif
