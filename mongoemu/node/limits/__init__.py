"""How much memory and time the data and one operation may take."""
