"""The compiler of models: plain Python for one run in, a kernel for many runs out.

`translation.py` follows the entry function with all that it calls, and leaves one typed program (`ir.py`). Whatever
is known beforehand, such as a rule's functions or a setting that is fixed, is worked out on the way. A CPU compiles
that program as it is. For torch and Triton, `masking.py` turns its branches into masks.
"""
