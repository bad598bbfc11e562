"""What Ray costs any program: `empty_ray_job ADDRESS` connects, and runs a task that does nothing."""

import sys

import ray

ray.init(sys.argv[1], log_to_driver=False)
ray.get(ray.remote(lambda: None).remote())
ray.shutdown()
