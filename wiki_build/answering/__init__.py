"""Reading one published generation: browsing, search, the walk and `ask`."""
