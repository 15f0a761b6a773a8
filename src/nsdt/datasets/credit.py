"""Credit: will a borrower be 90 days late within two years? Kaggle's Give Me Some Credit."""

from pathlib import Path

from nsdt.datasets.dataset import Dataset
from nsdt.datasets.published import Source

SOURCE = Source(
    name="credit",
    homepage="https://www.kaggle.com/c/GiveMeSomeCredit",
    files={"cs-training.csv": 150_000},
    columns=(
        "SeriousDlqin2yrs",
        "RevolvingUtilizationOfUnsecuredLines",
        "age",
        "NumberOfTime30-59DaysPastDueNotWorse",
        "DebtRatio",
        "MonthlyIncome",
        "NumberOfOpenCreditLinesAndLoans",
        "NumberOfTimes90DaysLate",
        "NumberRealEstateLoansOrLines",
        "NumberOfTime60-89DaysPastDueNotWorse",
        "NumberOfDependents",
    ),
    categorical=frozenset({"SeriousDlqin2yrs"}),
    target="SeriousDlqin2yrs",
    labels=("0", "1"),
    openml_id=45577,
)


def load(data_dir: str | Path) -> Dataset:
    """Read and clean Credit from ``data_dir/credit``, or download it there from OpenML."""
    return SOURCE.load(data_dir)
