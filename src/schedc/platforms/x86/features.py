"""What x86 vector code needs from the compiler."""

from schedc.libs.memories import X86_HEADER

HEADER = X86_HEADER
