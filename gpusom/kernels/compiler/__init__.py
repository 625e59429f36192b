"""The compiler of models: plain Python for one run in, a kernel for many runs out.

`translation.py` follows the entry function with all that it calls, and leaves one typed program (`ir.py`). Whatever
is known beforehand, such as a rule's functions or a setting that is fixed, is worked out on the way. A CPU compiles
that program as it is. For torch and Triton, `masking.py` turns its branches into masks.
`parallel.py` tells both how the turns of a `parallel_range` can run at once.

To read it, start with `ir.py` and `values.py`. Then `statements.py` walks a function's source, with the help of
`loops.py` and `expressions.py`, and they write through `builder.py`. Where Python means more than one operation, as in
`//` or `math.exp`, that meaning is itself plain Python (`arithmetic.py`, `elementary.py`), followed like any call.

A *user's* function is any from outside gpusom. Its indices and arithmetic are checked, as are the assertions of all
that it calls. gpusom's own code is compiled without checks.
"""
