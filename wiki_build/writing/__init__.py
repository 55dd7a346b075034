"""What the writer is asked, how its replies are checked, and what is made of them."""
