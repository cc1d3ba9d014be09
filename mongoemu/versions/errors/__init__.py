"""How the codes and messages of errors differ from those of 8.0."""
