#include <immintrin.h>
#if !defined(SCHEDC_AMX_TILES) && !defined(SCHEDC_X86_MODEL_H)
#define SCHEDC_AMX_TILES
#include <cpuid.h>

// Define this first to handle a host without AMX in your own way. It must not return.
#ifndef SCHEDC_NO_AMX
#define SCHEDC_NO_AMX(reason) (fprintf(stderr, "this kernel needs AMX, %s\n", reason), exit(1))
#endif

__attribute__((unused, noinline)) static void schedc_amx_request(void) {
  static int granted;
  if (__atomic_load_n(&granted, __ATOMIC_RELAXED)) return;
  unsigned eax, ebx, ecx, edx;
  if (!__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) || !(edx >> 24 & 1))
    SCHEDC_NO_AMX("which this CPU lacks");
#ifdef __linux__
  long status;  // of arch_prctl(ARCH_REQ_XCOMP_PERM, XFEATURE_XTILEDATA), which libc does not wrap
  __asm__ volatile("syscall" : "=a"(status) : "a"(158L), "D"(0x1023L), "S"(18L)
                   : "rcx", "r11", "memory");
  if (status) SCHEDC_NO_AMX("which Linux does not grant to this process");
#endif
  __atomic_store_n(&granted, 1, __ATOMIC_RELAXED);
}

// Every use of a tile follows a configuration, so that is where to ask for the unit.
#undef _tile_loadconfig
#define _tile_loadconfig(config) \
  ({ schedc_amx_request(); __asm__ volatile("ldtilecfg (%0)" :: "r"(config) : "memory"); })

// gcc's loads do not say that they read memory, so it would drop the stores before them.
#ifndef __clang__
#undef _tile_loadd
#undef _tile_stream_loadd
#define SCHEDC_TILE_LOAD(name, tile, base, pitch) \
  __asm__ volatile(name " (%0,%1,1), %%tmm%c2" :: "r"(base), "r"((long)(pitch)), "i"(tile) : "memory")
#define _tile_loadd(...) SCHEDC_TILE_LOAD("tileloadd", __VA_ARGS__)
#define _tile_stream_loadd(...) SCHEDC_TILE_LOAD("tileloaddt1", __VA_ARGS__)
#endif
#endif
