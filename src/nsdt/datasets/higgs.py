"""Higgs: is a simulated collision a signal process? Baldi, Sadowski and Whiteson, 2014."""

from pathlib import Path

from nsdt.datasets.dataset import Dataset
from nsdt.datasets.published import Source

SOURCE = Source(
    name="higgs",
    homepage="https://www.openml.org/d/23512",
    files={"higgs.csv": 98_050},
    columns=(
        "class",
        *("lepton_pT", "lepton_eta", "lepton_phi"),
        *("missing_energy_magnitude", "missing_energy_phi"),
        *(f"jet{jet}{what}" for jet in "1234" for what in ("pt", "eta", "phi", "b-tag")),
        *("m_jj", "m_jjj", "m_lv", "m_jlv", "m_bb", "m_wbb", "m_wwbb"),
    ),
    categorical=frozenset({"class"}),
    target="class",
    labels=("0", "1"),
    openml_id=23512,
)


def load(data_dir: str | Path) -> Dataset:
    """Read and clean Higgs from ``data_dir/higgs``, or download it there from OpenML."""
    return SOURCE.load(data_dir)
