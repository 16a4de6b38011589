"""Every feature through every interface, on fresh shapes, beside its best peer."""
