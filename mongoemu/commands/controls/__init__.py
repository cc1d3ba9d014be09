"""What a test steers and watches the server with: snapshots, the clock, faults, the profiler."""
