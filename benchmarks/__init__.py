"""The workloads, and the races that time them against other libraries."""
