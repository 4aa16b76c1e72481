"""What a check depends on: finding its files, and telling their versions apart."""
