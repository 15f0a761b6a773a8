"""From a file to a checked model: what `nsdt fit`, `refit` and `simplify` do, for use in Python."""

from nsdt.files.options import ReadOptions
from nsdt.workflow.fitting import Outcome, fit_file
from nsdt.workflow.updating import refit_file, simplify_file

__all__ = ["Outcome", "ReadOptions", "fit_file", "refit_file", "simplify_file"]
