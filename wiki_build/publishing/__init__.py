"""The bytes of every file under wiki/, and writing them safely."""
