"""A model as the table that a notebook displays."""

from nsdt.explain.html.content import templates_for
from nsdt.explain.html.display import for_display
from nsdt.rules.model import RuleModel

N_RULES = 50


def table_html(rules: RuleModel) -> str:
    template = templates_for(rules).get_template("notebook.html")
    return template.render(rules=for_display(rules), n_shown=N_RULES)
