"""What a task computes, as hashes, and what of it a hash or a snapshot cannot hold."""
