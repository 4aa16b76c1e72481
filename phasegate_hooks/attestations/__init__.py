"""Evidence that travels: attestations, their signatures, and the reviews that rest on them."""
