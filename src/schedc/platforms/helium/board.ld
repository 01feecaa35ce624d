/* QEMU's MPS3 AN547. It loads the data and clears the bss itself, which a real board would not. */
ENTRY(schedc_reset)
SECTIONS {
  .vectors 0 : { KEEP(*(.vectors)) }
  . = 0x60000000; /* DDR */
  .text : { *(.text*) *(.rodata*) }
  .ARM.exidx : { *(.ARM.exidx*) }
  .data : { *(.data*) }
  .bss : { *(.bss*) *(COMMON) }
  end = ALIGN(16);
  schedc_heap_limit = 0x6f000000;
  schedc_stack_top = 0x70000000;
}
