"""An extern as a user would write it."""

from schedc import Extern
from schedc.ir.extern import Extern_Typecheck_Error


class Twice(Extern):
    def typecheck(self, args):
        if len(args) != 1 or not args[0].type.is_real_scalar():
            raise Extern_Typecheck_Error("expected one scalar")
        return args[0].type

    def interpret(self, args):
        return 2 * args[0]


twice = Twice("twice")
