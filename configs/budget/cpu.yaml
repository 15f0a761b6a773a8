# All rows, and networks small enough for a laptop: the values in model/.
name: cpu
leaderboard: {max_train_rows: 10000, max_epochs: 12}
