# @package _global_
defaults:
  - override /tuned@model: null  # a search starts from the untuned model

protocol:
  _target_: nsdt.experiments.protocols.tune
