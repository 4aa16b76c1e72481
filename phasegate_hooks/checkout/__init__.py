"""The private checkout, in which a check sees a commit and not the working tree."""
