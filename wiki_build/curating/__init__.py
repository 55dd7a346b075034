"""What a person decides of a built wiki: merging, splitting, renaming and forgetting."""
