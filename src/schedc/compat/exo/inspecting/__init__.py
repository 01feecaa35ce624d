"""Questions about procedures. `schedc.stdlib.inspection` gathers them."""
