"""A private, throw-away Slurm cluster on loopback, for the demo, the tests and the benchmarks."""
from .build import installed, the_build
from .cluster import Cluster
from .shell import Failure, sh, until

__all__ = ["Cluster", "Failure", "installed", "sh", "the_build", "until"]
