"""Which setting is best, by how much, and how sure that is."""
