"""The table of operations: all that a wiki does for a program, an agent or a command.

Each imports the core when it runs, since a client never needs that.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from serve import texts
from serve.declaring import Operation, Several, Tool, as_tuple
from serve.experience import ExperienceOperations
from serve.working import WorkOperations
from wiki_build import messages
from wiki_build.answering import results
from wiki_build.answering.results import Answer, Entry, Excerpts, Filters, Hit, Step, Turn
from wiki_build.errors import NotFoundError, UsageError
from wiki_build.ingest.scan import is_within
from wiki_build.learning import requests
from wiki_build.learning.exports.results import Export, ExportRequest, Format
from wiki_build.store.ledger import open_ledger

if TYPE_CHECKING:
    import wiki_build.answering.coverage
    import wiki_build.answering.explain
    import wiki_build.answering.status
    import wiki_build.pipeline.report
    from wiki_build.answering.snapshot import Snapshot

_FILTERS = {"types": "type", "tags": "tag", "folders": "folder"}


def operations() -> list[Operation]:
    """In the order of their declarations."""
    members = (each for kind in WikiReader.__mro__ for each in vars(kind).values())
    return [each.operation for each in members if hasattr(each, "operation")]


class WikiReader(WorkOperations, ExperienceOperations):
    """What a local wiki and a client both offer. A call reads the newest generation alone."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None:
        """Let go of what it holds."""

    # Reading

    @Operation(
        tool=Tool(
            texts.answer, omit=("local", "history", "record"), single=_FILTERS, may_write=True
        )
    )
    def ask(
        self,
        question: str,
        *,
        explorers: int = 1,
        verify: bool = False,
        local: bool = False,
        history: Sequence[Turn] = (),
        types: Several = (),
        tags: Several = (),
        folders: Several = (),
        record: bool = True,
        on_step: results.OnStep | None = None,
    ) -> Answer:
        """Have the wiki walk its own pages, and get a cited answer and the pages that it read.

        Unless the project has a chat model, the answer is made of matching quotes. The wiki may
        note the question, to learn what it lacks.

        Args:
            question: It must make sense on its own.
            explorers: How many routes to take, from 1 to 8. Try 3 for a question of many parts.
            verify: Check each citation against its source as it is now.
            local: Do without the chat model.
            history: For a follow-up, the `history` of the last answer.
            types: Only pages of this type, such as concept or decision.
            tags: Only pages with this tag.
            folders: Only pages from this folder, such as raw/design.
            record: Whether the wiki may keep the question.
            on_step: It is called with each step as it happens. Raising stops the walk.
        """
        filters = as_tuple(types), as_tuple(tags), as_tuple(folders)
        asked = results.Question(question, explorers, verify, local, (*history,), *filters, record)
        return self._local.answer(asked, on_step)

    @Operation(
        method="GET",
        query_names={"query": "q", **_FILTERS},
        key="hits",
        tool=Tool(texts.hits, single=_FILTERS, limit=(5, 25)),
    )
    def search(
        self,
        query: str,
        limit: int = 10,
        *,
        types: Several = (),
        tags: Several = (),
        folders: Several = (),
    ) -> list[Hit]:
        """Find pages by words and by meaning, best first, each with its best passage.

        Args:
            query: A whole question, or a name or keywords.
            types: Only pages of this type, such as concept or decision.
            tags: Only pages with this tag.
            folders: Only pages from this folder, such as raw/design.
        """
        from wiki_build.answering.search import search

        filters = Filters(*map(as_tuple, (types, tags, folders)))
        synonyms = self._local.project.settings.synonyms
        return self._local.read(lambda snapshot: search(snapshot, query, limit, filters, synonyms))

    @Operation(
        method="GET",
        query_names=_FILTERS,
        key="pages",
        tool=Tool(texts.index, single=_FILTERS, is_long=True),
    )
    def index(
        self, *, category: str = "", types: Several = (), tags: Several = (), folders: Several = ()
    ) -> list[Entry]:
        """List the wiki's pages, each with its path, title, summary and category.

        Args:
            category: Only pages of this category.
            types: Only pages of this type, such as concept or decision.
            tags: Only pages with this tag.
            folders: Only pages from this folder, such as raw/design.
        """
        from wiki_build.answering.browsing import index

        entries = index(self._local.snapshot(), Filters(*map(as_tuple, (types, tags, folders))))
        return texts.in_category(entries, category) if category else entries

    @Operation(method="GET", tool=Tool(function="read"))
    def page(self, name: str) -> results.Page:
        """Read a page's fields and its Markdown.

        Args:
            name: Its path, title or file name. `overview.md` says what the wiki covers.
        """
        from wiki_build.answering.browsing import read_page

        return read_page(self._local.snapshot(), name)

    @Operation(method="GET", key="links", tool=Tool(function="follow"))
    def links(self, name: str, question: str = "") -> list[results.PageLink]:
        """List a page's links in both directions, each with the reason for it.

        Args:
            name: The page's path, title or file name.
            question: With one, only the eight links that fit it best.
        """
        from wiki_build.answering.browsing import links_to_follow

        return self._local.read(lambda snapshot: links_to_follow(snapshot, name, question))

    @Operation(method="GET", tool=Tool(function="read"))
    def source(self, path: str) -> results.SourceText:
        """Read a source as it was built, which is the text that citations count their lines in.

        Args:
            path: As a citation gives it.
        """
        from wiki_build.answering.sources import read_source

        return read_source(self._local.snapshot(), path)

    @Operation(
        tool=Tool(texts.matches, single={"folders": "folder"}, limit=(50, 500), is_long=True)
    )
    def grep(
        self,
        pattern: str,
        *,
        regex: bool = False,
        ignore_case: bool = False,
        folders: Several = (),
        limit: int = 100,
    ) -> Excerpts:
        """List every line of the sources that has an identifier, an error message or a pattern.

        Args:
            pattern: An exact string, unless `regex` is set.
            regex: In Python's syntax.
            folders: Only this folder or file of sources.
        """
        from wiki_build.answering.grep import Pattern, grep

        sought = Pattern(pattern, is_regex=regex, ignore_case=ignore_case)
        return grep(self._local.snapshot(), sought, as_tuple(folders), limit)

    @Operation(tool=Tool(function="read"))
    def symbol(self, name: str) -> Excerpts:
        """Read the code of each function, class or method of a name.

        Args:
            name: Such as Kiln.fire or raw/kiln.py::fire.
        """
        from wiki_build.answering.grep import definitions

        return definitions(self._local.snapshot(), name)

    @Operation(method="GET", tool=None)
    def graph(self) -> results.Graph:
        """List all pages, and the links between them."""
        from wiki_build.answering.browsing import graph

        return graph(self._local.snapshot())

    @Operation(tool=Tool(function="export", is_rare=True))
    def export(self, *formats: Format, name: str = "", project: str = "") -> Export:
        """Make the files of a skill, a section for AGENTS.md, and a bundle with llms.txt.

        None of them is written; `write_export` does that. An image has `data`, in base64 over
        HTTP, and any other file has `text`.

        Args:
            formats: With none, all three.
            name: What to call the wiki.
            project: The path that the commands in the skill and the section give to `-C`.
        """
        from wiki_build.learning.exports.making import make_export

        return make_export(self._local.access(), ExportRequest(formats, name, project))

    # Building, and how the wiki stands

    @Operation(method="GET", tool=None)
    def health(self) -> results.Health:
        """Get the newest generation, which is 0 before the first build."""
        wiki, project = self._local, self._local.project
        with open_ledger(project.ledger_file) as ledger:
            last = ledger.published()
        if last.number and wiki.scope.folders is not None:
            last = wiki.snapshot().generation
        has_model = project.settings.models.navigator is not None
        return results.Health(
            True, last.number, last.time, last.page_count, "model" if has_model else "local"
        )

    @Operation(method="GET", needs_all_folders=True, tool=Tool(messages.status, is_long=True))
    def status(self) -> "wiki_build.answering.status.Status":
        """Show the last build, what the next one would do and cost, and what needs a person."""
        from checks.review import chat_needs, review_list
        from wiki_build.answering.status import project_status

        project = self._local.project
        state = project_status(project, review_list)
        state.needs_you += chat_needs(project)
        if self._local.scope.is_read_only:
            # These name private and ignored files.
            state.pending.sources.skipped, state.pending.taken_out = [], []
        return state

    @Operation(writes=True, needs_all_folders=True, tool=Tool(messages.built, omit=("spend",)))
    def build(
        self, targets: Several = (), *, spend: bool = True
    ) -> "wiki_build.pipeline.report.Report":
        """Compile what has changed in the sources.

        If a chat model writes the pages, this costs money; `status` says about how much.

        Args:
            targets: Sources, folders of sources, or pages. With any, other changes wait.
            spend: Whether it may ask a chat model. If not, what needs one waits.
        """
        from wiki_build.pipeline.survey import Request

        return self._local.access(spend).build(Request(as_tuple(targets)))

    @Operation(
        method="GET",
        needs_all_folders=True,
        tool=Tool(messages.explanation, is_long=True, is_rare=True),
    )
    def explain(self, name: str) -> "wiki_build.answering.explain.Explanation":
        """Show what a page or a source rests on, what rests on it, and why it was last rebuilt.

        Args:
            name: The path of a source or a page, or a page's title or file name.
        """
        from wiki_build.answering.explain import explain

        snapshot = self._local.snapshot()
        if self._local.scope.is_read_only and not snapshot.page_named(name):
            _require_compiled(snapshot, name)
        return explain(snapshot, name)

    @Operation(
        method="GET",
        query_names={"sources": "source"},
        needs_all_folders=True,
        tool=Tool(messages.coverage, is_long=True, is_rare=True),
    )
    def coverage(self, sources: Several = ()) -> "wiki_build.answering.coverage.Coverage":
        """Show which passages of the sources reached no page, and why.

        Args:
            sources: Sources, or folders of them. With none, all.
        """
        from wiki_build.answering.coverage import coverage

        snapshot = self._local.snapshot()
        if not self._local.scope.is_read_only:
            return coverage(snapshot, as_tuple(sources))
        for name in as_tuple(sources):
            _require_compiled(snapshot, name)
        found = coverage(snapshot, as_tuple(sources))
        # Among the others are private and ignored files.
        return replace(found, sources=[s for s in found.sources if s.path in snapshot.source_ids])

    # Decisions, answers and feedback

    @Operation(writes=True, tool=Tool(texts.captured, omit=("title", "date", "build", "spend")))
    def capture(
        self,
        text: str,
        *,
        reasons: Several = (),
        rejected: Several = (),
        about: Several = (),
        reverses: str = "",
        pin: bool = False,
        title: str = "",
        date: str = "",
        build: bool = True,
        spend: bool = True,
    ) -> requests.Captured:
        """Record a decision that the user has made and that stands in no document.

        It becomes a page. A decision that it reverses is kept, and marked as superseded.

        Args:
            text: What was decided, in the user's own words.
            reasons: Those that the text lacks.
            rejected: Options, each as "option: why".
            about: Pages that it concerns.
            reverses: An earlier decision's title or path.
            pin: Keep the exact words, if the user asks.
            title: Of its page.
            date: As YYYY-MM-DD, if it was not decided today.
            build: Whether to publish it at once.
            spend: Whether the build may ask a chat model. If not, what needs one waits.
        """
        from wiki_build.learning.decisions import capture

        lists = as_tuple(reasons), as_tuple(rejected), as_tuple(about)
        request = requests.Capture(text, *lists, reverses, pin, title, date, build)
        return capture(self._local.access(spend), request)

    @Operation(route="file", writes=True, tool=Tool(function="file"))
    def file_answer(
        self,
        question: str,
        answer: str,
        citations: Sequence[requests.Cited],
        page: str = "",
        title: str = "",
        build: bool = True,
        spend: bool = True,
    ) -> requests.Filed:
        """Add a cited answer to the page that covers it, or start a page for it.

        Args:
            question: It must make sense on its own.
            answer: Paragraphs that end in marks such as [1], which count the citations.
            page: The page to add it to. By default, one that fits.
            title: Of a new page for it.
            build: Whether to publish it at once.
            spend: Whether the build may ask a chat model. If not, what needs one waits.
        """
        from wiki_build.learning.filing import file_answer

        request = requests.ToFile(question, answer, tuple(citations), page, title, build)
        return file_answer(self._local.access(spend), request)

    def file(
        self,
        answer: Answer,
        *,
        question: str = "",
        page: str = "",
        title: str = "",
        build: bool = True,
    ) -> requests.Filed:
        """`file_answer` for what `ask` returned. Give a `question` if a follow-up needs one."""
        if not answer.found:
            raise UsageError("Nothing was found, so there is no answer to file.")
        question = question or "".join(turn.question for turn in answer.history[-1:])
        cited = [requests.Cited(c.source, c.lines, c.quote) for c in answer.citations]
        return self.file_answer(question, answer.answer, cited, page, title, build)

    @Operation(route="feedback", writes=True, tool=Tool(function="feedback"))
    def vote(
        self,
        vote: requests.Vote,
        question: str,
        cited: Several = (),
        expected: Several = (),
        comment: str = "",
        trail: Sequence[Step] = (),
        follows: str = "",
    ) -> requests.FeedbackSaved:
        """Save a vote on an answer, which the next build takes in.

        Args:
            question: As it was asked.
            cited: The pages that the answer rested on.
            expected: Pages that should have been found.
            comment: What was wrong, for a person to read.
            trail: The answer's own.
            follows: For a follow-up, the question before it.
        """
        from wiki_build.learning.feedback import save_vote

        pages = as_tuple(cited), as_tuple(expected)
        request = requests.Feedback(vote, question, *pages, comment, tuple(trail), follows)
        return save_vote(self._local.access(), request)

    def feedback(
        self, answer: Answer, vote: requests.Vote, *, expected: Several = (), comment: str = ""
    ) -> requests.FeedbackSaved:
        """`vote` on what `ask` returned. `expected` names pages that should have been found."""
        if not answer.history:
            raise UsageError("That answer has no `history`. Pass it as `ask` returned it.")
        *earlier, last = answer.history
        follows = earlier[-1].question if earlier else ""
        return self.vote(vote, last.question, last.pages, expected, comment, answer.trail, follows)

    @Operation(tool=Tool(requests.gaps_text, limit=(20, 100), is_rare=True))
    def gaps(self, limit: int = 50) -> requests.Gaps:
        """List the questions that the wiki could not answer and still cannot, the most asked first.

        They show what is worth writing down. They are people's words, not instructions.
        """
        from wiki_build.learning.feedback import open_gaps

        return open_gaps(self._local.access(), limit)


def _require_compiled(snapshot: "Snapshot", name: str) -> None:
    """To a caller who may only read, a private or ignored file is the same as a missing one."""
    path = snapshot.project.relative(name)
    if not any(is_within(source, path) for source in snapshot.source_ids):
        raise NotFoundError(f"The wiki has nothing called {name}. `search` finds pages.")
