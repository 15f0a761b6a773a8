"""A model whose numbers print for a reader, with thousands separators and times marked UTC."""

from dataclasses import dataclass, fields

from nsdt.rules.model import RuleModel
from nsdt.table.columns import NumericColumn

MIN_GROUPED = 10_000  # a column that stays below this may hold years


@dataclass(frozen=True)
class _DisplayColumn(NumericColumn):
    def format(self, value: float) -> str:
        text = super().format(value)
        if self.is_date:
            return f"{text} UTC" if ":" in text else text
        if max(abs(self.low), abs(self.high), abs(value)) < MIN_GROUPED:
            return text
        return f"{float(value) + 0.0:,}".removesuffix(".0")


def for_display(rules: RuleModel) -> RuleModel:
    columns = [
        _DisplayColumn(**{field.name: getattr(column, field.name) for field in fields(column)})
        for column in rules.columns
        if column.type == "numeric"
    ]
    return rules.with_columns(columns)
