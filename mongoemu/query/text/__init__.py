"""Text search: the terms of a text in each language, and the `$text` operator."""
