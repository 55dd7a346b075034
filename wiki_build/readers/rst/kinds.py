"""The names of directives, by how they are read."""

import re

SETTINGS = re.compile(
    r"index|contents|sectnum|highlight|(py:)?currentmodule|program|role|default-(role|domain)"
    r"|meta|title|header|footer|date|target-notes|tabularcolumns|test(setup|cleanup)|todolist"
    r"|c(pp)?:namespace.*"
)
FROM_ELSEWHERE = re.compile(r"auto[\w:-]+|doxygen\w+|raw|(literal|md)?include")
CODE = re.compile(r"code(-block)?|sourcecode")
OTHER_CODE = re.compile(
    r"doctest|test(code|output)|productionlist|graphviz|(di)?graph|mermaid|uml|plot|ipython|prompt"
    r"|jupyter-execute"
)
WRAPPERS = re.compile(
    r"container|compound|hlist|glossary|tabs|tab-set|grid|(rst-|css)class|epigraph|highlights"
    r"|pull-quote|line-block|acks"
)
TITLED = re.compile(
    r"admonition|topic|sidebar|rubric|centered|dropdown|(grid-item-)?card|(group-)?tab|tab-item"
)
DESCRIPTIONS = re.compile(
    r"\w*(function|method)|class|exception|attribute|property|data|decorator|type|describe|object"
    r"|(cmd)?option|envvar|confval|setting|opcode|\w+:[\w:-]+"
)
LAYOUT_OPTIONS = re.compile(
    r"class.*|name|caption|title|width|height|scale|align|collapsible|module|canonical"
)
VERSIONS = {
    "versionadded": "Added in version",
    "versionchanged": "Changed in version",
    "versionremoved": "Removed in version",
    "deprecated": "Deprecated since version",
    "deprecatedremoved": "Deprecated since version",
}
LABELS = {
    "seealso": "See also",
    "todo": "To do",
    "sectionauthor": "Section author",
    "moduleauthor": "Module author",
    "codeauthor": "Code author",
}
