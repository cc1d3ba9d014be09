"""The parts of the pytest plugin that have hooks of their own. `plugin.py` loads them."""
