"""The wiki in the formats of other tools. Making the files and writing them are apart."""
