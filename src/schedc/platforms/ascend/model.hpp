// A host model of the CCE intrinsics that schedc emits for the Ascend A5 vector core.
//
// It follows public descriptions of the instructions, and has never been compared with a device.
// It counts instructions, and stops the program at a misaligned or out-of-range access, at vector
// code outside __VEC_SCOPE__, at a missing flag, barrier or dcci, and at global memory in a scope.
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define __aicore__
#define __gm__
#define __ubuf__
#define __VEC_SCOPE__ if (schedc_model::Scope schedc_scope; true)

enum pipe_t { PIPE_V, PIPE_MTE2, PIPE_MTE3, PIPE_ALL };
enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3 };
enum schedc_load_mode { NORM, BRC_B32, E2B_B32, UNPK4_B8 };
enum schedc_store_mode { NORM_B32 };
enum schedc_part { PART_P0, PART_P1, PART_P2, PART_P3 };
enum schedc_mask_mode { MODE_ZEROING };
enum schedc_pattern { PAT_ALL };
enum schedc_update { POST_UPDATE };
enum schedc_barrier { VST_VLD };
enum class cache_line_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class dcci_dst_t { CACHELINE_OUT };

// The model's own loads and stores are not scalar code's, so they go unwatched.
#define SCHEDC_UNWATCHED __attribute__((noinline, no_sanitize("kernel-address")))

namespace schedc_model {

enum { CAPACITY = 248 * 1024, VECTOR = 256, BLOCK = 32, LANES = 64, PIPES = 3, EVENTS = 4 };
enum { MOST_BURSTS = 4095, LINE = 64 };

inline void require(bool holds, const char *instruction, const char *problem) {
  if (holds) return;
  fprintf(stderr, "Ascend model: %s: %s\n", instruction, problem);
  _Exit(1);
}

// Counting. The order is that of `Counts` in counting.py.

enum Kind { LOAD, STORE, DUPLICATE, COMPUTE, PREDICATE, COPY, SYNC, SETUP, SETUP_IN_LOOP, KINDS };
inline long counts[KINDS];
inline long scope;  // the number of the open __VEC_SCOPE__, or 0

inline void issue(Kind kind, const char *instruction) {
  require(scope, instruction, "it is outside __VEC_SCOPE__");
  counts[kind]++;
}

// An address needs scalar set-up unless POST_UPDATE left it in its pointer. An instruction that
// runs again within one scope is in a loop.
struct Site { long scope, runs; };
struct Pointer { const void *variable, *value; };
inline Site sites[1 << 16];  // by source line
inline Pointer pointers[64];
inline unsigned pointers_seen;

inline void count_address(int line, bool needs_setup, bool post_updates) {
  Site &site = sites[line & 0xffff];
  site = {scope, site.scope == scope ? site.runs + 1 : 1};
  counts[SETUP] += needs_setup;
  counts[SETUP_IN_LOOP] += (needs_setup && site.runs > 1) + (!post_updates && site.runs == 2);
}

inline Pointer &tracked(const void *variable) {
  for (Pointer &pointer : pointers)
    if (pointer.variable == variable) return pointer;
  return pointers[pointers_seen++ % 64] = {variable, nullptr};
}

template <class T> T *post_update(T *&pointer, int32_t step, int line) {
  T *address = pointer;
  Pointer &known = tracked(&pointer);
  count_address(line, known.value != address, true);
  known.value = pointer = (T *)((uintptr_t)address + (intptr_t)step * sizeof(T));
  return address;
}

// Ordering. The pipes run independently: `seen[a][b]` is how much of b's work a has waited for.

struct Flag { bool is_set; long seen[PIPES]; };
struct Block { long written[PIPES], read[PIPES]; };
inline long seen[PIPES][PIPES], last_barrier;
inline Flag flags[PIPES][PIPES][EVENTS];
inline Block blocks[CAPACITY / BLOCK];
alignas(VECTOR) inline unsigned char buffer[CAPACITY];

inline void merge(long *into, const long *from) {
  for (int pipe = 0; pipe < PIPES; pipe++)
    if (from[pipe] > into[pipe]) into[pipe] = from[pipe];
}

SCHEDC_UNWATCHED inline void touch(const char *instruction, pipe_t pipe, bool writes,
                                   const void *address, size_t bytes, size_t alignment) {
  size_t start = (uintptr_t)address - (uintptr_t)buffer;
  require(start < CAPACITY && bytes <= CAPACITY - start, instruction,
          "the access is outside the 248 KB Unified Buffer");
  require(start % alignment == 0, instruction, "the address is misaligned");
  long now = ++seen[pipe][pipe];
  for (size_t k = start / BLOCK; k * BLOCK < start + bytes; k++) {
    Block &block = blocks[k];
    for (int other = 0; other < PIPES; other++) {
      long waited = seen[pipe][other];
      require(block.written[other] <= waited && (!writes || block.read[other] <= waited),
              instruction, "it races with another pipe: a set_flag and wait_flag are missing");
    }
    require(pipe != PIPE_V || writes || block.written[PIPE_V] <= last_barrier, instruction,
            "it follows a vector store to the same place with no mem_bar(VST_VLD)");
    (writes ? block.written : block.read)[pipe] = now;
  }
}

// The scalar unit's cache, which copies bypass. It is modelled for the kernel's arguments alone.

enum Line : char { ABSENT, CLEAN, DIRTY, STALE };
inline Line *lines;
inline uintptr_t first_line, line_count;

SCHEDC_UNWATCHED inline uintptr_t line_of(uintptr_t at) { return at / LINE - first_line; }

inline void watch(const char *start, size_t bytes) {
  first_line = (uintptr_t)start / LINE;
  lines = (Line *)calloc(bytes / LINE + 1, sizeof(Line));
  line_count = bytes / LINE + 1;
}
#define SCHEDC_WATCH_BUFFERS schedc_model::watch

SCHEDC_UNWATCHED inline void scalar_access(uintptr_t at, size_t bytes, bool writes) {
  const char *name = writes ? "a scalar store" : "a scalar load";
  for (uintptr_t k = line_of(at); k < line_count && k <= line_of(at + bytes - 1); k++) {
    require(!scope, name, "global memory is out of reach inside __VEC_SCOPE__");
    require(lines[k] != STALE, name, "a copy has overwritten its cached line: a dcci is missing");
    lines[k] = writes || lines[k] == DIRTY ? DIRTY : CLEAN;
  }
}

inline void bypass_cache(const char *name, uintptr_t at, size_t bytes, bool writes) {
  for (uintptr_t k = line_of(at); bytes && k < line_count && k <= line_of(at + bytes - 1); k++) {
    require(lines[k] != DIRTY, name, "a scalar store is still in the cache: a dcci is missing");
    if (writes && lines[k] == CLEAN) lines[k] = STALE;
  }
}

struct Scope {
  Scope() {
    static long opened;
    require(!scope, "__VEC_SCOPE__", "scopes do not nest");
    scope = ++opened;
    last_barrier = seen[PIPE_V][PIPE_V];
    memset(pointers, 0, sizeof pointers);
  }
  ~Scope() { scope = 0; }
};

inline struct Run {
  Run() { memset(buffer, 0xff, sizeof buffer); }
  ~Run() {
    const char *path = getenv("SCHEDC_ASCEND_COUNTS");
    if (FILE *file = path ? fopen(path, "w") : nullptr) {
      for (long count : counts) fprintf(file, "%ld\n", count);
      fclose(file);
    }
  }
} run;

// Registers and the work on them.

template <class T> struct Vector { T lane[VECTOR / sizeof(T)]; };
struct Mask { bool byte[VECTOR]; };  // a lane is active if its first byte is
struct E4M3 { uint8_t bits; };

template <class T, class Value>
SCHEDC_UNWATCHED void each_lane(Kind kind, const char *name, Vector<T> &dst, const Mask &mask, Value value) {
  issue(kind, name);
  Vector<T> result;
  for (int i = 0; i < LANES; i++) result.lane[i] = mask.byte[4 * i] ? (T)value(i) : T();
  dst = result;
}

SCHEDC_UNWATCHED inline void load(void *dst, const void *address, schedc_load_mode mode) {
  static const size_t bytes_read[] = {VECTOR, 4, BLOCK, LANES};
  issue(LOAD, "vlds");
  touch("vlds", PIPE_V, false, address, bytes_read[mode], mode == BRC_B32 ? 4 : BLOCK);
  const uint32_t *words = (const uint32_t *)address;
  for (int i = 0; i < LANES; i++)
    ((uint32_t *)dst)[i] = mode == UNPK4_B8  ? ((const uint8_t *)address)[i]
                           : mode == E2B_B32 ? words[i / 8]
                           : mode == BRC_B32 ? words[0]
                                             : words[i];
}

SCHEDC_UNWATCHED inline void store(const void *src, void *address, const Mask &mask) {
  issue(STORE, "vsts");
  touch("vsts", PIPE_V, true, address, 0, BLOCK);
  for (int i = 0; i < VECTOR; i += 4) {
    if (!mask.byte[i]) continue;
    touch("vsts", PIPE_V, true, (char *)address + i, 4, 4);
    memcpy((char *)address + i, (const char *)src + i, 4);
  }
}

// Bursts lie in the Unified Buffer either end to end, or each at the start of a block.
SCHEDC_UNWATCHED inline void copy(const char *name, pipe_t pipe, char *on_chip, char *global,
                                  uint32_t bursts, uint32_t bytes, uint32_t chip_stride,
                                  uint64_t global_stride) {
  require(1 <= bursts && bursts <= MOST_BURSTS, name, "a copy has 1 to 4095 bursts");
  require(!scope, name, "it is inside __VEC_SCOPE__");
  require((uintptr_t)global - (uintptr_t)buffer >= CAPACITY, name, "both sides are on chip");
  counts[COPY]++;
  for (uint32_t k = 0; k < bursts; k++, on_chip += chip_stride, global += global_stride) {
    touch(name, pipe, pipe == PIPE_MTE2, on_chip, bytes, k && chip_stride == bytes ? 1 : BLOCK);
    bypass_cache(name, (uintptr_t)global, bytes, pipe == PIPE_MTE3);
    pipe == PIPE_MTE2 ? memcpy(on_chip, global, bytes) : memcpy(global, on_chip, bytes);
  }
}

// vdiv and vsqrt flush subnormals, and are only within 1 ULP. Which neighbour of the exact result
// a device gives is not published: this gives the nearer, or with SCHEDC_ASCEND_WORST the other.
inline double flushed(double x) { return __builtin_fabs(x) < 0x1p-126 ? 0 * x : x; }

inline float within_an_ulp(double exact) {
  float near = (float)exact;
#ifdef SCHEDC_ASCEND_WORST
  if (near != exact && __builtin_isfinite(near))
    near = __builtin_nextafterf(near, near < exact ? __builtin_inff() : -__builtin_inff());
#endif
  return (float)flushed(near);
}

inline float value_of(E4M3 x) {
  int exponent = x.bits >> 3 & 15, fraction = x.bits & 7;
  float size = exponent ? (8 + fraction) * (float)(1 << exponent) / 1024 : fraction / 512.0f;
  return (x.bits & 127) == 127 ? __builtin_nanf("") : x.bits >> 7 ? -size : size;
}

}  // namespace schedc_model

// What -fsanitize=kernel-address calls.
#define SCHEDC_HOOK(name, ...) \
  extern "C" __attribute__((weak)) SCHEDC_UNWATCHED void __asan_##name(__VA_ARGS__)
#define SCHEDC_HOOKS(width, bytes, ...)                                                            \
  SCHEDC_HOOK(load##width##_noabort, __VA_ARGS__) { SCHEDC_SEEN(at, bytes, false); }               \
  SCHEDC_HOOK(store##width##_noabort, __VA_ARGS__) { SCHEDC_SEEN(at, bytes, true); }
#define SCHEDC_SEEN(at, bytes, writes) schedc_model::scalar_access((uintptr_t)at, bytes, writes)
SCHEDC_HOOKS(1, 1, void *at)
SCHEDC_HOOKS(2, 2, void *at)
SCHEDC_HOOKS(4, 4, void *at)
SCHEDC_HOOKS(8, 8, void *at)
SCHEDC_HOOKS(16, 16, void *at)
SCHEDC_HOOKS(N, bytes, void *at, long bytes)
SCHEDC_HOOK(handle_no_return) {}
SCHEDC_HOOK(before_dynamic_init, const void *) {}
SCHEDC_HOOK(after_dynamic_init) {}

using vector_bool = schedc_model::Mask;
using vector_f32 = schedc_model::Vector<float>;
using vector_s32 = schedc_model::Vector<int32_t>;
using vector_u32 = schedc_model::Vector<uint32_t>;
using vector_u8 = schedc_model::Vector<uint8_t>;
using vector_f8e4m3 = schedc_model::Vector<schedc_model::E4M3>;

// Memory and ordering.

inline uintptr_t get_imm(uint64_t offset) { return (uintptr_t)schedc_model::buffer + offset; }

inline void copy_gm_to_ubuf_align_v2(uint8_t *dst, uint8_t *src, uint8_t, uint32_t bursts,
                                     uint32_t bytes, uint8_t left_padding, uint8_t right_padding,
                                     bool, uint8_t, uint64_t src_stride, uint32_t dst_stride) {
  schedc_model::require(!left_padding && !right_padding, __func__, "padding is not modelled");
  schedc_model::copy(__func__, PIPE_MTE2, (char *)dst, (char *)src, bursts, bytes, dst_stride,
                     src_stride);
}

inline void copy_ubuf_to_gm_align_v2(uint8_t *dst, uint8_t *src, uint8_t, uint32_t bursts,
                                     uint32_t bytes, uint8_t, uint64_t dst_stride,
                                     uint32_t src_stride) {
  schedc_model::copy(__func__, PIPE_MTE3, (char *)src, (char *)dst, bursts, bytes, src_stride,
                     dst_stride);
}

inline void set_flag(pipe_t from, pipe_t to, event_t event) {
  using namespace schedc_model;
  require(!scope && from != PIPE_ALL && to != PIPE_ALL, __func__, "it cannot be used so");
  Flag &flag = flags[from][to][event];
  require(!flag.is_set, __func__, "the flag is already set");
  flag.is_set = true;
  merge(flag.seen, seen[from]);
  counts[SYNC]++;
}

inline void wait_flag(pipe_t from, pipe_t to, event_t event) {
  using namespace schedc_model;
  require(!scope && from != PIPE_ALL && to != PIPE_ALL, __func__, "it cannot be used so");
  Flag &flag = flags[from][to][event];
  require(flag.is_set, __func__, "nothing sets the flag, so it would wait for ever");
  flag.is_set = false;
  merge(seen[to], flag.seen);
  counts[SYNC]++;
}

inline void pipe_barrier(pipe_t pipe) {
  using namespace schedc_model;
  require(!scope, __func__, "it is inside __VEC_SCOPE__");
  for (int k = 0; pipe == PIPE_ALL && k < PIPES * PIPES; k++) merge(seen[k / PIPES], seen[k % PIPES]);
  counts[SYNC]++;
}

inline void dcci(void *address, cache_line_t extent, dcci_dst_t = dcci_dst_t::CACHELINE_OUT) {
  using namespace schedc_model;
  require(!scope, __func__, "it is inside __VEC_SCOPE__");
  uintptr_t line = line_of((uintptr_t)address);
  if (extent == cache_line_t::ENTIRE_DATA_CACHE && lines) memset(lines, ABSENT, line_count);
  if (line < line_count) lines[line] = ABSENT;
  counts[SYNC]++;
}

inline void mem_bar(schedc_barrier) {
  using namespace schedc_model;
  issue(SYNC, __func__);
  last_barrier = seen[PIPE_V][PIPE_V];
}

// Predicates.

inline vector_bool pset_b8(schedc_pattern) {
  schedc_model::issue(schedc_model::PREDICATE, __func__);
  vector_bool mask;
  for (bool &byte : mask.byte) byte = true;
  return mask;
}

inline vector_bool plt_b32(uint32_t &count, schedc_update) {
  schedc_model::issue(schedc_model::PREDICATE, __func__);
  vector_bool mask = {};
  for (int i = 0; i < schedc_model::LANES && count; i++, count--) mask.byte[4 * i] = true;
  return mask;
}

// Loads and stores. An offset or a step counts elements.

template <class V, class T>
void vlds(V &dst, T *base, int32_t offset, schedc_load_mode mode, int line = __builtin_LINE()) {
  schedc_model::count_address(line, true, false);
  schedc_model::load(&dst, base + offset, mode);
}

template <class V, class T>
void vlds(V &dst, T *&pointer, int32_t step, schedc_load_mode mode, schedc_update,
          int line = __builtin_LINE()) {
  schedc_model::load(&dst, schedc_model::post_update(pointer, step, line), mode);
}

template <class T>
void vsts(const schedc_model::Vector<T> &src, T *base, int32_t offset, schedc_store_mode,
          const vector_bool &mask, int line = __builtin_LINE()) {
  schedc_model::count_address(line, true, false);
  schedc_model::store(&src, base + offset, mask);
}

template <class T>
void vsts(const schedc_model::Vector<T> &src, T *&pointer, int32_t step, schedc_store_mode,
          const vector_bool &mask, schedc_update, int line = __builtin_LINE()) {
  schedc_model::store(&src, schedc_model::post_update(pointer, step, line), mask);
}

// Work on 32-bit lanes. Each writes its first argument, and clears the lanes that are masked off.

#define SCHEDC_LANEWISE(name, kind, value, ...)                                             \
  template <class V>                                                                        \
  __attribute__((noinline)) void name(V &dst, __VA_ARGS__, const vector_bool &mask,         \
                                      schedc_mask_mode) {                                   \
    schedc_model::each_lane(schedc_model::kind, #name, dst, mask, [&](int i) {              \
      (void)i;                                                                              \
      return value;                                                                         \
    });                                                                                     \
  }
#define SCHEDC_UNARY(name, value) SCHEDC_LANEWISE(name, COMPUTE, value, const V &a)
#define SCHEDC_BINARY(name, op) \
  SCHEDC_LANEWISE(name, COMPUTE, a.lane[i] op b.lane[i], const V &a, const V &b)
#define SCHEDC_WITH_SCALAR(name, value) \
  SCHEDC_LANEWISE(name, COMPUTE, value, const V &a, uint32_t s)
#define SCHEDC_FLUSHED(v) schedc_model::flushed(v.lane[i])
#define SCHEDC_ROUNDED schedc_model::within_an_ulp

SCHEDC_BINARY(vadd, +)
SCHEDC_BINARY(vsub, -)
SCHEDC_BINARY(vmul, *)
SCHEDC_LANEWISE(vdiv, COMPUTE, SCHEDC_ROUNDED(SCHEDC_FLUSHED(a) / SCHEDC_FLUSHED(b)), const V &a,
                const V &b)
SCHEDC_BINARY(vand, &)
SCHEDC_BINARY(vor, |)
SCHEDC_UNARY(vneg, -a.lane[i])
SCHEDC_UNARY(vabs, __builtin_fabsf(a.lane[i]))
SCHEDC_UNARY(vsqrt, SCHEDC_ROUNDED(__builtin_sqrt(SCHEDC_FLUSHED(a))))
SCHEDC_WITH_SCALAR(vadds, a.lane[i] + s)
SCHEDC_WITH_SCALAR(vmaxs, a.lane[i] > s ? a.lane[i] : s)
SCHEDC_WITH_SCALAR(vshls, a.lane[i] << s)
SCHEDC_WITH_SCALAR(vshrs, a.lane[i] >> s)
SCHEDC_LANEWISE(vdup, DUPLICATE, s, decltype(+V().lane[0]) s)

template <class V> void vcmp_lt(vector_bool &dst, const V &a, const V &b, const vector_bool &mask) {
  schedc_model::issue(schedc_model::COMPUTE, __func__);
  for (int k = 0; k < schedc_model::VECTOR; k++)
    dst.byte[k] = mask.byte[k] && k % 4 == 0 && a.lane[k / 4] < b.lane[k / 4];
}

template <class V> void vsel(V &dst, const V &a, const V &b, const vector_bool &mask) {
  schedc_model::issue(schedc_model::COMPUTE, __func__);
  for (int i = 0; i < schedc_model::LANES; i++) dst.lane[i] = (mask.byte[4 * i] ? a : b).lane[i];
}

// Lane i comes from byte 4i + part.
inline void vcvt(vector_f32 &dst, vector_f8e4m3 src, const vector_bool &mask, schedc_part part) {
  schedc_model::issue(schedc_model::COMPUTE, __func__);
  for (int i = 0, k = part; i < schedc_model::LANES; i++, k += 4)
    dst.lane[i] = mask.byte[k] ? value_of(src.lane[k]) : 0;
}

// a[0], b[0], a[1], b[1], and so on, through `low` and then `high`.
inline void vintlv(vector_f32 &low, vector_f32 &high, vector_f32 a, vector_f32 b) {
  using schedc_model::LANES;
  schedc_model::issue(schedc_model::COMPUTE, __func__);
  for (int k = 0; k < 2 * LANES; k++)
    (k < LANES ? low : high).lane[k % LANES] = (k % 2 ? b : a).lane[k / 2];
}
