"""The change log, and the clocks that date its entries."""
