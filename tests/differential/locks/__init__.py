"""Random mixes of transactions, plain commands and catalog changes, on both servers."""
