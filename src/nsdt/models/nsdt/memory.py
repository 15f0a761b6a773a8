"""The memory that a fit needs beyond the table itself. Both estimates err on the low side."""

from nsdt.limits import check_memory
from nsdt.models.nsdt.nodes import Graph
from nsdt.models.nsdt.tree import MAX_TREE_ROWS
from nsdt.table.rows import Rows


def check_tree_memory(rows: Rows, n_outputs: int) -> None:
    n_rows, n_columns = rows.frame.shape
    codes, ranks = n_rows * n_columns, 4 * min(n_rows, MAX_TREE_ROWS) * n_columns
    targets = 8 * n_rows * n_outputs
    check_memory(codes + ranks + targets, "use fewer rows or columns, or merge any rare classes")


def check_network_memory(graph: Graph, batch_rows: int, d_embedding: int, d_hidden: int) -> None:
    """The tree decides the network's size, so this check comes after it and before training."""
    rule_outputs, hidden_units = batch_rows * graph.n_rules, len(graph.pairs) * d_hidden
    tables = int(graph.token_offsets[-1]) * (graph.n_rules + d_embedding)
    # Each is held in float32, once as a value and once as a gradient.
    check_memory(
        8 * (rule_outputs + hidden_units + tables),
        "lower batch_size, d_embedding, max_leaves or d_hidden",
    )
