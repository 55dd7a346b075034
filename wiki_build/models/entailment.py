"""The adapter for a local entailment (NLI) model. transformers takes seconds to import."""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

from wiki_build.errors import UsageError
from wiki_build.models.encoder import load_or_download, load_tokenizer
from wiki_build.text.sentences import split_sentences

_SETTING = "`entailment` under [models.judge]"
# In tokens, for a model that does not say.
_USUAL_WINDOW = 512
# These models learn from short premises, and a small one misses a plain match in a long one.
_SHORT_STRETCH = 96


class _Classifier:
    def __init__(self, model: str, local_only: bool) -> None:
        from transformers import AutoConfig, AutoModelForSequenceClassification

        config = AutoConfig.from_pretrained(model, local_files_only=local_only)
        labels = {str(name).lower(): int(number) for number, name in config.id2label.items()}
        self.label = next((n for name, n in labels.items() if name.startswith("entail")), None)
        if self.label is None or len(labels) < 2:
            some = ", ".join(list(labels)[:5])
            raise UsageError(
                f"{model} is not an entailment model: its labels are {some}. "
                f"Set {_SETTING} in wiki.toml to an NLI model, such as facebook/bart-large-mnli."
            )
        load = AutoModelForSequenceClassification.from_pretrained
        self.network = load(model, local_files_only=local_only).eval()
        self.tokenizer = load_tokenizer(model, local_only)
        # Some models keep two positions for themselves.
        positions = getattr(config, "max_position_embeddings", 0) - 2
        longest = self.tokenizer.model_max_length
        self.window = min(longest, positions if positions > 0 else _USUAL_WINDOW)

    def supports(self, evidence: str, sentence: str) -> bool:
        """Whether some stretch of the evidence entails it."""
        import torch

        # One at a time, so that no verdict depends on what it was batched with.
        for stretch in self._stretches(evidence, sentence):
            with torch.inference_mode():
                scores = self.network(**{name: torch.tensor([v]) for name, v in stretch.items()})
            if int(scores.logits[0].argmax()) == self.label:
                return True
        return False

    def _stretches(self, evidence: str, sentence: str) -> Iterator[dict[str, list[int]]]:
        """The longest that fit beside the sentence, then short ones. Each overlaps the next."""
        taken = len(self.tokenizer(".", sentence, verbose=False)["input_ids"])
        room = self.window - taken
        if room < _SHORT_STRETCH // 2:
            return  # It leaves no room for evidence, and no part of it may pass unread.
        whole = len(self.tokenizer.tokenize(evidence, verbose=False))
        for length in (room, _SHORT_STRETCH) if min(room, whole) > _SHORT_STRETCH else (room,):
            encoded = self.tokenizer(
                evidence,
                sentence,
                truncation="only_first",
                max_length=taken + length,
                stride=length // 2,
                return_overflowing_tokens=True,
            )
            names = [name for name in self.tokenizer.model_input_names if name in encoded]
            for number in range(len(encoded["input_ids"])):
                yield {name: encoded[name][number] for name in names}


def entailed(model: str, pairs: Sequence[tuple[str, str]]) -> list[bool]:
    """For each (evidence, claim), whether entailment is the likeliest label for every sentence."""
    return [
        all(_load(model).supports(evidence, each) for each in split_sentences(claim) or [claim])
        for evidence, claim in pairs
    ]


@lru_cache(maxsize=1)
def _load(model: str) -> _Classifier:
    load = partial(_Classifier, model)
    return load_or_download(model, load, "entailment", _SETTING, "transformers")
