/* The little of a C library that a kernel and its harness need, over Linux system calls. */
#include <stddef.h>
#include <stdint.h>

enum { READ = 63, WRITE = 64, EXIT = 93, MUNMAP = 215, MMAP = 222 };

static long trap(long number, long a, long b, long c, long d, long e) {
  register long selector __asm__("r6") = number, result __asm__("r0") = a;
  register long r1 __asm__("r1") = b, r2 __asm__("r2") = c, r3 __asm__("r3") = d;
  register long r4 __asm__("r4") = e, r5 __asm__("r5") = 0;
  __asm__ volatile("trap0(#1)"
                   : "+r"(result)
                   : "r"(selector), "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5)
                   : "memory");
  return result;
}

/* Each block is a mapping of its own, whose length is kept just before the block. */
enum { BLOCK_OFFSET = 128, READABLE_WRITABLE = 3, PRIVATE_ANONYMOUS = 0x22 };

void *malloc(size_t bytes) {
  size_t length = bytes + BLOCK_OFFSET;
  if (length < bytes) return 0;
  uintptr_t start = trap(MMAP, 0, length, READABLE_WRITABLE, PRIVATE_ANONYMOUS, -1);
  if (start >= (uintptr_t)-4095) return 0;
  *(size_t *)start = length;
  return (char *)start + BLOCK_OFFSET;
}

void *aligned_alloc(size_t alignment, size_t bytes) {
  return alignment <= BLOCK_OFFSET ? malloc(bytes) : 0;
}

void free(void *block) {
  uintptr_t start = (uintptr_t)block - BLOCK_OFFSET;
  if (block) trap(MUNMAP, start, *(size_t *)start, 0, 0, 0);
}

void abort(void) { trap(EXIT, 134, 0, 0, 0, 0); }

void *memmove(void *to, const void *from, size_t bytes) {
  char *target = to;
  const char *source = from;
  if ((uintptr_t)to <= (uintptr_t)from) {
    while (bytes--) *target++ = *source++;
  } else {
    while (bytes--) target[bytes] = source[bytes];
  }
  return to;
}

void *memcpy(void *to, const void *from, size_t bytes) { return memmove(to, from, bytes); }

void *__hexagon_memcpy_likely_aligned_min32bytes_mult8bytes(void *, const void *, size_t)
    __attribute__((alias("memcpy")));

void *memset(void *to, int value, size_t bytes) {
  for (char *target = to; bytes--;) *target++ = (char)value;
  return to;
}

long schedc_read(void *to, long bytes) { return trap(READ, 0, (long)to, bytes, 0, 0); }
long schedc_write(const void *from, long bytes) { return trap(WRITE, 1, (long)from, bytes, 0, 0); }
void *schedc_allocate(long bytes) { return malloc(bytes); }

int main(void);
void _start(void) { trap(EXIT, main(), 0, 0, 0, 0); }
