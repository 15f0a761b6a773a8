"""Census: does a person earn over $50,000? The US Census Bureau's Census-Income (KDD)."""

from pathlib import Path

from nsdt.datasets.dataset import Dataset
from nsdt.datasets.published import Source

_HEADER = (
    "age",
    "class_of_worker",
    "detailed_industry_recode",
    "detailed_occupation_recode",
    "education",
    "wage_per_hour",
    "enroll_in_edu_inst_last_wk",
    "marital_stat",
    "major_industry_code",
    "major_occupation_code",
    "race",
    "hispanic_origin",
    "sex",
    "member_of_a_labor_union",
    "reason_for_unemployment",
    "full_or_part_time_employment_stat",
    "capital_gains",
    "capital_losses",
    "dividends_from_stocks",
    "tax_filer_stat",
    "region_of_previous_residence",
    "state_of_previous_residence",
    "detailed_household_and_family_stat",
    "detailed_household_summary_in_household",
    "instance_weight",
    "migration_code_change_in_msa",
    "migration_code_change_in_reg",
    "migration_code_move_within_reg",
    "live_in_this_house_1_year_ago",
    "migration_prev_res_in_sunbelt",
    "num_persons_worked_for_employer",
    "family_members_under_18",
    "country_of_birth_father",
    "country_of_birth_mother",
    "country_of_birth_self",
    "citizenship",
    "own_business_or_self_employed",
    "fill_inc_questionnaire_for_veterans_admin",
    "veterans_benefits",
    "weeks_worked_in_year",
    "year",
    "income_gt_50k",
)
_COLUMNS = tuple(name for name in _HEADER if name != "instance_weight")
_NUMERIC = {
    "age",
    "wage_per_hour",
    "capital_gains",
    "capital_losses",
    "dividends_from_stocks",
    "num_persons_worked_for_employer",
    "weeks_worked_in_year",
}

SOURCE = Source(
    name="census",
    homepage="https://archive.ics.uci.edu/ml/datasets/Census-Income+%28KDD%29",
    files={"census-income.data": 199_523, "census-income.test": 99_762},
    columns=_COLUMNS,
    categorical=frozenset(_COLUMNS) - _NUMERIC,
    target="income_gt_50k",
    labels=("- 50000.", "50000+."),
    header=_HEADER,
    openml_id=4535,
)


def load(data_dir: str | Path) -> Dataset:
    """Read and clean Census from ``data_dir/census``, or download it there from OpenML.

    ``?`` and ``NA`` are levels, and five columns of numeric codes are categorical.
    """
    return SOURCE.load(data_dir)
