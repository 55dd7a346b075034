"""A workbook without hidden sheets and comments, and with its hidden cells emptied.

Rows and columns that are still marked as hidden afterwards are empty, and part no table.
"""

import re

from wiki_build.readers.hidden.findings import Findings
from wiki_build.readers.hidden.package import Package, relation_id, remove, words_in
from wiki_build.readers.hidden.xlsx.sheets import Sheet
from wiki_build.readers.hidden.xlsx.values import Values

# What Excel writes above a thread of comments, for its older versions.
_THREAD = re.compile(r"\A\[.*?linkid=870924\s*(?:Comment:)?", re.DOTALL)


def without_hidden(data: bytes, findings: Findings) -> bytes:
    package = Package(data, "an Excel workbook")
    main = package.main("xl/workbook.xml")
    relations, values = package.relations(main), Values(package, main)
    if findings.keeps_hidden:
        values.show_all()
    for at, entry in enumerate(package.read(main).findall("{*}sheets/{*}sheet")):
        path = relations[relation_id(entry)].path if relation_id(entry) in relations else ""
        if path not in package.names:
            continue
        sheet = None
        if entry.get("state", "visible") != "visible":
            # It stays in its place, since names and views refer to sheets by number.
            own = package.edit(main).findall("{*}sheets/{*}sheet")[at]
            own.set("state", "visible")
            if findings.withholds("hidden sheet"):
                own.set("name", f"({at})")
                package.changed[path] = [f'<worksheet xmlns="{entry.tag[1:-6]}"/>'.encode()]
        if path not in package.changed:
            sheet = Sheet(package, path, values, findings)
        for comments in map(package.edit, package.related(path, "comments")):
            for comment in comments.findall("*/{*}comment"):
                name, cell = entry.get("name"), comment.get("ref", "A1").partition(":")[0]
                text = _THREAD.sub("", words_in(comment))
                if sheet and sheet.shows(cell):
                    findings.comment(text, f"cell {cell} of {name}", f"sheet {name}")
                remove(comment)
        for threads in package.related(path, "threadedComment"):
            package.edit(threads).clear()
    return package.saved()
