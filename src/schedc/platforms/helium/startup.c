/* Start-up code for board.ld. Files and the exit status reach the host by semihosting. */
#include <malloc.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

extern char end[], schedc_heap_limit[], schedc_stack_top[];
void initialise_monitor_handles(void);
int main(void);

void *_sbrk(intptr_t bytes) {
  static char *next = end;
  if (bytes > schedc_heap_limit - next) return (void *)-1;
  char *start = next;
  next += bytes;
  return start;
}

/* newlib's own needs posix_memalign, which it lacks. */
void *aligned_alloc(size_t alignment, size_t bytes) { return memalign(alignment, bytes); }

void _fini(void) {}

static void fault(void) {
  fputs("the processor took a fault\n", stderr);
  _Exit(99);
}

void schedc_reset(void) {
  volatile uint32_t *coprocessor_access = (volatile uint32_t *)0xe000ed88;
  *coprocessor_access |= 15u << 20; /* switch on the floating-point and vector unit */
  __asm__ volatile("dsb\n isb" ::: "memory");
  initialise_monitor_handles();
  exit(main());
}

/* The first stack pointer, then reset, NMI and hard fault. */
__attribute__((used, section(".vectors"))) static void *const vectors[] = {
    schedc_stack_top, (void *)schedc_reset, (void *)fault, (void *)fault};
