"""Running chains: on threads or an executor, for as long as is needed."""
