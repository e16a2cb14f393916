"""Many machines' logs in one database: taken in, verified, folded and shown."""
