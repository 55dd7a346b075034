"""Lessons for the tests of experience, and a project that is asked by its own clock."""

from dataclasses import replace

from wiki_build.learning.experience import keeping, outcomes, recalling
from wiki_build.learning.experience.results import Lesson

NAME = "scans-come-out-empty"
SCANS = Lesson(
    task_type="pdf-to-markdown",
    title="Scans come out empty",
    tags=("pdf", "ocr"),
    scenario="Scanned invoices in a batch come out empty, and their tables are lost.",
    environment={"os": "linux", "ocrmypdf": "16.4"},
    cause="A scan has no text layer, so the extractor finds nothing.",
    steps=("Run `ocrmypdf --skip-text` on each file.", "Extract the text of the result."),
    parameters={"dpi": 300},
    verification="Compared the tables of five scans with the output.",
    owner="docs team",
)
LOCKED = replace(
    SCANS,
    title="Locked contracts",
    tags=("pdf", "encryption"),
    scenario="Contracts from the legal archive are refused as encrypted.",
    cause="They carry an empty owner password.",
    steps=("Decrypt them with `qpdf --decrypt` first.",),
    parameters={},
)
CHINESE = Lesson(
    task_type="订单汇总",
    title="汇总查询超时",
    tags=("分区", "超时"),
    scenario="按月汇总订单时查询超时，报表生成失败。",
    environment={"mysql": "8.0"},
    cause="查询没有按分区过滤，扫描了整张大表。",
    steps=("在条件里加上 `dt` 分区过滤。", "重新运行汇总查询。"),
    verification="核对了三个月的订单总额。",
    owner="数据组",
)


class Agent:
    def __init__(self, folder):
        self.folder = folder

    def learn(self, lesson=SCANS, **changes):
        return keeping.learn(self.folder.project, replace(lesson, **changes))

    def recall(self, task_type=SCANS.task_type, tags=(), task="", **environment):
        return recalling.recall(
            self.folder.project, recalling.Need(task_type, tags, environment, task)
        )

    def names(self, *arguments, **environment):
        return [match.entry.name for match in self.recall(*arguments, **environment).matches]

    def did(self, task, worked=True, entry=NAME, **more):
        names = (entry,) if entry else ()
        return outcomes.record_outcome(self.folder.project, task, worked, names, **more)

    def statuses(self, *runs, entry=NAME):
        """After each run. "a" is a success on task a, and "-a" a failure."""
        return [self.did(r.lstrip("-"), r[0] != "-", entry).entries[0].status for r in runs]

    def report(self, task_type=""):
        return outcomes.report(self.folder.project, task_type)

    def file(self, name=NAME):
        return self.folder.root / f"notes/experience/{name}.md"

    def note(self, name=NAME):
        return self.file(name).read_bytes().decode()

    def write(self, name, content):
        self.file(name).parent.mkdir(parents=True, exist_ok=True)
        self.file(name).write_bytes(content if isinstance(content, bytes) else content.encode())
