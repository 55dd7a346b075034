"""Finding a chat model that the user already has access to. Nothing is called."""

import os
import shutil

from msgspec import Struct

from wiki_build.settings.models import ModelSettings

# Each provider's key, and a model of its that is cheap and keeps to a schema. An alias such as
# "latest" would change its price and its replies unseen.
PROVIDERS = {
    "ANTHROPIC_API_KEY": "anthropic/claude-haiku-5-5",
    "OPENAI_API_KEY": "openai/gpt-6-luna",
    "GEMINI_API_KEY": "gemini/gemini-3.5-flash-lite",
    "MISTRAL_API_KEY": "mistral/mistral-small-2603",
    "DEEPSEEK_API_KEY": "deepseek/deepseek-flash",
}
# Only agents whose flags can take away every tool, since a source may hold instructions.
COMMANDS = (("claude", "-p", "--tools", "", "--strict-mcp-config", "--no-session-persistence"),)


class Offer(Struct, frozen=True):
    # In words, such as "the key in OPENAI_API_KEY".
    found: str
    model: ModelSettings


def find_offers() -> list[Offer]:
    """Keys come first: a provider is quicker than a command, and keeps to a schema."""
    keys = [
        Offer(f"the key in {variable}", ModelSettings(name=name))
        for variable, name in PROVIDERS.items()
        if os.environ.get(variable, "").strip()
    ]
    return keys + [
        Offer(f"the command {command[0]}", ModelSettings(command=command))
        for command in COMMANDS
        if shutil.which(command[0])
    ]
