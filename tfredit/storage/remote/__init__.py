"""Buckets as stores. Imported only when a URL is named."""
