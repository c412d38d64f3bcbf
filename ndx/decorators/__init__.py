"""`fuse` and `elementwise`, which bring a user's own functions into ndx's kernels."""
