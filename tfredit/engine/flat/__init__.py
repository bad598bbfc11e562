"""Records as a table with one type for each column, for exports, `Dataset` and `MapBatches`."""
