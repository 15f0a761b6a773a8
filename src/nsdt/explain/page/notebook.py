"""A model as the table that a notebook displays."""

from nsdt.explain.page.content import templates_for
from nsdt.explain.page.display import for_display
from nsdt.rules.ruleset import RuleSet

N_RULES = 50


def table_html(rules: RuleSet) -> str:
    template = templates_for(rules).get_template("notebook.html")
    return template.render(rules=for_display(rules), n_shown=N_RULES)
