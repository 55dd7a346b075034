"""Which model and instructions each kind of reply should come from."""

from wiki_build.build.survey import Request, Survey
from wiki_build.judging.instructions import judge_recipes
from wiki_build.ledger.store import Ledger, open_ledger
from wiki_build.project import Project
from wiki_build.settings import Settings
from wiki_build.writing.instructions import recipes_for
from wiki_build.writing.replies import Replies, recipe_order


def all_recipes(settings: Settings) -> dict[str, str]:
    return recipes_for(settings) | judge_recipes(settings)


def has_new_recipe(project: Project) -> bool:
    """Whether a model or its instructions are not those that its replies came from."""
    with open_ledger(project.ledger_file) as ledger:
        before = ledger.published().recipes
    mode, now = project.settings.mode, all_recipes(project.settings)
    return any(before.get(f"{mode}:{kind}", recipe) != recipe for kind, recipe in now.items())


def stored_replies(
    settings: Settings, ledger: Ledger, survey: Survey, request: Request, loaded: Replies | None
) -> Replies:
    """Notes among the decisions whether outdated replies are kept."""
    kept, outdated = survey.decisions.kept_recipes, request.outdated
    recipes, used = all_recipes(settings), survey.published.used_recipes
    if outdated == "redo":
        kept.clear()
    elif outdated == "keep":
        stored = {(reply.kind, reply.recipe) for reply in ledger.replies.all().values()}
        for kind, recipe in recipes.items():
            if others := sorted(r for k, r in stored if k == kind and r != recipe):
                latest_first = dict.fromkeys([*(r for r in used if r in others), *others])
                kept[recipe] = " ".join(latest_first)
    also = [old for recipe in recipes.values() for old in kept.get(recipe, "").split()]
    current = [*also, *recipes.values()]
    if loaded and loaded.recipes == recipe_order(current, used) and loaded.catch_up(ledger):
        return loaded
    return Replies(ledger.replies.all(), current, used)
