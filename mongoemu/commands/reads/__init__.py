"""The commands that read: finds, pipelines, change streams and `explain`."""
