"""Maps over context, expression and identity, and what can be asked of them."""
