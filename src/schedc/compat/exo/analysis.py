"""Two questions about a statement, under the path that Exo gives them."""

from schedc.compat.exo.inspecting.relatives import get_observed_stmts
from schedc.stdlib.replacing import check_call_mem_types

__all__ = ["check_call_mem_types", "get_observed_stmts"]
