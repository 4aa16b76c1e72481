"""Reading what DVC has recorded, without DVC."""
