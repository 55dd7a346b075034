"""A build: the rules, the steps that give them their inputs, and publishing."""
