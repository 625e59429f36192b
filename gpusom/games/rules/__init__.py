"""The rules that come with gpusom, a file each. `settings/registry.py` names them."""
