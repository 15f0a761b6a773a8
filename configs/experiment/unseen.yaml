# @package _global_
# The leaderboard on 12 tables that no model was designed on. It needs the extra named leaderboard.
defaults:
  - leaderboard
  - _self_

hydra:
  sweeper:
    params:
      dataset: >-
        boston_mortgages, cell_segmentation, dengue_regions, health_cover, loan_status,
        remote_work, toronto_arrests, wilms_relapse,
        british_votes, hpc_jobs,
        college_gpa, saratoga_houses
