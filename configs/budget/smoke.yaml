# Seconds a run, for tests: see smoke/.
name: smoke
leaderboard: {max_train_rows: 300, max_epochs: 2}
