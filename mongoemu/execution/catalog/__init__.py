"""Creates collections and checks their options."""
