# The published network sizes and patience, meant for a GPU: see paper/.
name: paper
