# @package protocol.tuned
# NSDT has had no search of its own for paper_to_the_letter, and takes G-NSDT's values.
defaults:
  - /tuned/insurance/gnsdt_ablation@_here_
