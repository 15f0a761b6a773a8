"""Each protocol lists the fits that it needs."""
