PHDRS { code PT_LOAD FLAGS(5); data PT_LOAD FLAGS(6); }
SECTIONS {
  . = 0x7e8400000000;
  .text : { QUAD(tally_heap_enter) QUAD(tally_heap_start_block) KEEP(*(.text)) *(.text.*) } :code
  .rodata : { *(.rodata .rodata.* .data.rel.ro .data.rel.ro.*) *(.got .got.plt) } :code
  . = ALIGN(4096);
  .data : { *(.data .data.*) } :data
  .bss : { *(.bss .bss.* COMMON) } :data
  /DISCARD/ : { *(.eh_frame .note.*) }
}
