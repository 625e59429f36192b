"""The rules that come with gpusom, a file each."""
