"""Taking a depth frame into the voxels."""
