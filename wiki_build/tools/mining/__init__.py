"""From the exports and logs of chat tools to excerpts in notes/chats/."""
