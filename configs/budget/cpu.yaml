# All rows, and networks small enough for a laptop: the values in model/.
name: cpu
