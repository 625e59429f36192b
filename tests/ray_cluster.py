"""Start a local Ray cluster, run a sweep on it, and kill a worker once it has stored some of its shard."""

import subprocess
import sys
import time
from pathlib import Path

import psutil
from ray.cluster_utils import Cluster

cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False})
try:
    cluster.add_node(num_cpus=2)
    launcher = ["hydra/launcher=ray", f"hydra.launcher.ray.init.address='{cluster.address}'"]
    launcher.append("+hydra.launcher.ray.init.object_store_memory=null")
    with subprocess.Popen([sys.executable, "-m", "gpusom", "run", "-m", *sys.argv[1:], *launcher]) as sweep:
        while not list(Path("out/unfinished").glob("part-*")) and sweep.poll() is None:
            time.sleep(0.01)
        for process in psutil.Process().children(recursive=True):
            if any(Path(file.path).parent.name == ".shards" for file in process.open_files()):  # its lock
                process.kill()
                print("killed a worker")
                break
finally:
    cluster.shutdown()
sys.exit(sweep.returncode)
