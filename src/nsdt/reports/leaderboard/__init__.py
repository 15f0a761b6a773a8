"""The leaderboard: untuned models, ranked over a suite of tables."""
