"""Where the kinds of source meet the gate, masking, `wiki add` and `wiki forget`."""

import pytest

from wiki_build.curating import inbox


@pytest.mark.parametrize("gate", ['switches = ["keep"]', 'marker = "#wiki"'])
def test_a_file_that_is_not_text_waits_at_the_gate(folder, gate):
    folder.write({"tax.pdf": b"%PDF-1.7\n\0\xff\x81", "will.docx": b"PK\3\4\0\0"})
    folder.configure(f"[gate]\n{gate}")
    waiting = inbox.list_inbox(folder.project).waiting
    assert [each.path for each in waiting if "--admit" in each.reason] == [
        "raw/tax.pdf",
        "raw/will.docx",
    ]
    inbox.admit(folder.project, ["raw/tax.pdf"])
    assert inbox.list_inbox(folder.project).admitted == ["raw/tax.pdf"]
