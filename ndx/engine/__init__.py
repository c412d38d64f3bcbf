"""Records operations as a graph, and cuts the graph into programs when a value is needed."""
