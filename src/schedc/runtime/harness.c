/* Runs one call of a kernel in a process of its own. emulation.py writes and reads the messages.
 *
 * In: three counts, the words, the numbers of the words that hold addresses, and an image of the
 * buffers. An address arrives as an offset into the image. Out: the words and the image.
 */
#include <stdint.h>

enum { IMAGE_ALIGNMENT = 4096 };

#ifdef __cplusplus
extern "C" {
#endif
void schedc_entry(int64_t *words);

#ifdef SCHEDC_FREESTANDING
long schedc_read(void *to, long bytes);
long schedc_write(const void *from, long bytes);
void *schedc_allocate(long bytes);
static int finish(void) { return 1; }
#endif
#ifdef __cplusplus
}
#endif

#ifndef SCHEDC_FREESTANDING
#include <stdio.h>
#include <stdlib.h>

/* Files, so that standard output stays the kernel's own. They work under semihosting too. */
static FILE *input, *output;

static long schedc_read(void *to, long bytes) {
  if (!input && !(input = fopen("input.bin", "rb"))) return -1;
  return (long)fread(to, 1, bytes, input);
}

static long schedc_write(const void *from, long bytes) {
  if (!output && !(output = fopen("output.bin", "wb"))) return -1;
  return (long)fwrite(from, 1, bytes, output);
}

static void *schedc_allocate(long bytes) { return malloc(bytes); }

static int finish(void) { return fclose(output) == 0; }
#endif

static int transfer(char *place, int64_t bytes, int is_output) {
  while (bytes > 0) {
    long chunk = bytes < (1 << 24) ? (long)bytes : 1 << 24;
    long moved = is_output ? schedc_write(place, chunk) : schedc_read(place, chunk);
    if (moved <= 0) return 0;
    place += moved;
    bytes -= moved;
  }
  return 1;
}

enum status { DONE, NO_INPUT = 90, NO_MEMORY, NO_OUTPUT };

static char *memory; /* kept reachable, so that a leak checker reports only the kernel's leaks */

int main(void) {
  int64_t counts[3];
  if (!transfer((char *)counts, sizeof counts, 0)) return NO_INPUT;
  int64_t word_bytes = 8 * counts[0], table_bytes = word_bytes + 8 * counts[1];
  int64_t image_bytes = counts[2], total = IMAGE_ALIGNMENT + image_bytes + table_bytes;
  if (total != (long)total || !(memory = (char *)schedc_allocate((long)total))) return NO_MEMORY;

  char *image = memory + (-(uintptr_t)memory & (IMAGE_ALIGNMENT - 1));
  int64_t *words = (int64_t *)(image + image_bytes), *addresses = words + counts[0];
  if (!transfer((char *)words, table_bytes, 0) || !transfer(image, image_bytes, 0)) return NO_INPUT;
  for (long i = 0; i < counts[1]; i++) words[addresses[i]] += (int64_t)(uintptr_t)image;

#ifdef SCHEDC_WATCH_BUFFERS /* a host model may want to know where the arguments lie */
  SCHEDC_WATCH_BUFFERS(image, image_bytes);
#endif
  schedc_entry(words);

  int written = transfer((char *)words, word_bytes, 1) && transfer(image, image_bytes, 1);
  return written && finish() ? DONE : NO_OUTPUT;
}
