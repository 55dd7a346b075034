"""The operations by which a person adds sources, reviews and corrects.

None is a tool: an agent must not overwrite a source, or decide what waits for a person.
"""

from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from serve.declaring import Operation, Performer, Several, as_tuple
from wiki_build.store.ledger import open_ledger
from wiki_build.store.lock import is_building
from wiki_build.tools import results

if TYPE_CHECKING:
    import wiki_build.pipeline.report

# What these save is built for all readers, and what they show was not published to any.
_for_editors = partial(Operation, writes=True, needs_all_folders=True, tool=None)


class Rights(Struct, frozen=True):
    # The name of the project's folder.
    project: str
    operations: list[str]


class Activity(Struct, frozen=True):
    is_building: bool
    # Of a build that this server started: what it is doing, and how far that has come.
    stage: str
    done: int
    total: int | None
    # Whether the last build left a failure, or something to review.
    needs_you: bool


class WorkOperations(Performer):
    @Operation(method="GET", tool=None)
    def rights(self) -> Rights:
        """List the operations that the caller may use."""
        from serve.operations import operations

        wiki = self._local
        return Rights(wiki.root.name, [o.name for o in operations() if o.is_open_to(wiki.scope)])

    @Operation(method="GET", tool=None)
    def question_price(self) -> "wiki_build.pipeline.report.ModelUse":
        """Estimate what a simple question costs. With no chat model it takes no calls."""
        from wiki_build.answering.navigator.model import usual_use
        from wiki_build.pipeline.report import ModelUse

        model = self._local.project.settings.models.navigator
        return usual_use(model) if model else ModelUse()

    @Operation(method="GET", needs_all_folders=True, tool=None)
    def activity(self) -> Activity:
        """Show how far a running build has come."""
        from serve.local import STAGES, Stage

        project = self._local.project
        with open_ledger(project.ledger_file) as ledger:
            needs_you = bool(ledger.published().failed or ledger.review.keys())
        stage = STAGES.get(project.root) or Stage()
        is_busy = is_building(project.state)
        return Activity(is_busy, stage.description, stage.done, stage.total, needs_you)

    @_for_editors()
    def upload(
        self, name: str, data: bytes, *, replaces: str = "", keep_both: bool = False
    ) -> results.Uploaded:
        """Put a file or an archive among the sources, as `wiki add` does. It builds nothing.

        Over HTTP, `data` is the request's body, and the other parameters go in its query.

        Args:
            name: The file's name, whose ending tells its format.
            replaces: The path of a source, if this is its new version. The old one is kept.
            keep_both: Add it even if a source has the same name.
        """
        from wiki_build.tools.adding import add_upload

        return add_upload(self._local.project, name, data, replaces, keep_both)

    @_for_editors()
    def fetch(self, url: str) -> results.Arrivals:
        """Put a page or a file from a public address among the sources. It builds nothing."""
        from wiki_build.tools.adding import add_address

        return add_address(self._local.project, url)

    @_for_editors(method="GET", key="items")
    def review(self) -> list[results.Choice]:
        """List all that waits for a person, each with its diff and its choices."""
        from checks.review import chat_needs, review_list_with_chats
        from wiki_build.tools.reviewing import choices_of

        project = self._local.project
        has_any = self._local.health().generation or chat_needs(project)
        items = review_list_with_chats(project) if has_any else []
        return [
            results.Choice(i.id, i.kind, i.path, i.reason, i.diff, *choices_of(i)) for i in items
        ]

    @_for_editors()
    def settle(self, ids: Several, accept: bool, side: int = 0) -> results.Settled:
        """Accept or reject what waits for review, and publish that. No chat model is asked.

        Args:
            ids: From `review`.
            side: To accept a dispute, the number of the claim that is right.
        """
        from checks.review import review_list_with_chats
        from wiki_build.learning.access import publish_saved
        from wiki_build.tools.reviewing import decide, items_named

        access = self._local.access(may_spend=False)
        items = items_named(review_list_with_chats(access.project), as_tuple(ids))
        request = decide(access.project, items, accepts=accept, side=side)
        warnings = publish_saved(access, request, "") if request else []
        return results.Settled([item.id for item in items], warnings)

    @_for_editors(method="GET")
    def draft(self, name: str) -> results.Draft:
        """Get the part of a page that `edit` replaces, as its file has it now.

        Args:
            name: Its path, title or file name.
        """
        from wiki_build.tools.reviewing import draft_of

        return draft_of(self._local.snapshot(), name)

    @_for_editors()
    def edit(self, name: str, text: str, was: str) -> results.Edited:
        """Save a hand edit and publish it, unless the page has changed. No chat model is asked.

        Args:
            name: The page's path, title or file name.
            text: Its new text.
            was: The text that was edited, as `draft` gave it.
        """
        from wiki_build.tools.reviewing import edit

        return edit(self._local.access(may_spend=False), name, text, was)
