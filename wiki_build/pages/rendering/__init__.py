"""The bytes of each file under wiki/, and the folder that holds them."""
