# Your own table: dataset=file dataset.path=churn.csv dataset.target=Churn
# The keys are the options of `nsdt fit`. The dataset is named after its file.
_target_: nsdt.datasets.file.load
path: ???
target: ???
task: null  # binary, multiclass or regression; by default, inferred
loss: null  # of an amount: squared_error, poisson or gamma
positive: null  # of two labels, the one of interest; by default the one that sorts last
exposure: null  # this and the next three name columns
sample_weight: null
group: null  # rows with the same value stay in one part of a split
time: null  # the latest rows are tested
separator: null
decimal: null
encoding: null
header_line: null
sheet: null
day_first: null
blank_target: null  # zero or skip
drop: []
categorical: []
numeric: []
missing: null  # such as {age: [-999]}
