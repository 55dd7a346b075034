"""What the product saves under notes/, as far as a build has to read it."""
