"""What a wiki does beyond reading pages."""

from serve.operations import answers, decisions, experience, exports, feedback, sources

OPERATIONS = tuple(
    operation
    for area in (sources, decisions, answers, feedback, experience, exports)
    for operation in area.OPERATIONS
)


class Operations(
    sources.SourcesMethods,
    decisions.DecisionsMethods,
    answers.FiledAnswersMethods,
    feedback.FeedbackMethods,
    experience.ExperienceMethods,
    exports.ExportsMethods,
):
    """Each has a method, which is one call of `perform`."""
