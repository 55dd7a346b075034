"""One module for each check. Each gathers facts, and `checks.suite` rules on them."""
