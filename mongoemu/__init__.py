"""A MongoDB 8.0 emulator for tests."""
