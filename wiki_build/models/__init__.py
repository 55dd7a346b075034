"""Chat models: one gateway to any of them, and asking many questions within a budget."""
