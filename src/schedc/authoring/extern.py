"""What it takes to define an extern."""

from schedc.ir.extern import Extern, Extern_Typecheck_Error

_EErr = Extern_Typecheck_Error

__all__ = ["Extern", "Extern_Typecheck_Error", "_EErr"]
