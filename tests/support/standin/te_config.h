/* Stands in for TE's configuration header, of which a stub needs nothing. */
