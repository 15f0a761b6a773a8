# @package protocol.tuned
# NSDT has had no search of its own for paper_to_the_letter, and takes G-NSDT's values.
defaults:
  - /tuned/higgs/gnsdt_ablation@_here_
