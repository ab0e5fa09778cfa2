from sweep.conftest import bench  # noqa: F401
