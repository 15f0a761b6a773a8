# @package protocol.tuned
# This budget also beats the tuned values of the variant paper_to_the_letter.
max_leaves: 8
