"""Reading a shard past its damage, for `verify` and `repair`."""
