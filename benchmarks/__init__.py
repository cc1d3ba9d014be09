"""Commands that measure mongoemu, most of them beside real mongod."""
