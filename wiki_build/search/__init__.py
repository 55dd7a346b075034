"""The search table in LanceDB, which has a row for each passage."""
