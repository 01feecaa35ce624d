"""What it takes to define a GPU target."""

from schedc.analysis.threads.layout import Machine
from schedc.backend.gpu.dialect import GpuDialect
from schedc.runtime.runners import Device

__all__ = ["Device", "GpuDialect", "Machine"]
