# Your own table: dataset=file dataset.path=churn.csv dataset.target=Churn (see docs/own-table/files.md)
_target_: nsdt.datasets.file.load
path: ???
target: ???
positive: null  # the label of interest; by default the one that sorts last
separator: null
decimal: null
encoding: null
header_line: null
sheet: null
day_first: null
drop: []
categorical: []
numeric: []
missing: null  # such as {age: [-999]}
