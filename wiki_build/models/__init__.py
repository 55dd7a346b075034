"""The adapters for chat, embedding and reranking models, and the budgets."""
