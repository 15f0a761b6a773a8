site_name: nsdt
use_directory_urls: false  # so that site/index.html opens without a server

theme:
  name: material
  font: false  # Material's fonts come from a CDN
  features: [content.code.copy, navigation.sections, navigation.footer]

nav:
  - Overview: index.md
  - install.md
  - Reproduce the paper:
      - Run it: paper/reproduce.md
      - paper/findings.md
      - Published results: published/REPORT.md
      - paper/verdicts.md
      - paper/leaderboard.md
      - Published leaderboard: published/leaderboard/REPORT.md
      - paper/ingredients.md
      - paper/sweeps.md
      - paper/wandb.md
  - Your own table:
      - own-table/tutorial.md
      - own-table/fit.md
      - own-table/files.md
      - own-table/ramp-rules.md
      - own-table/card.md
      - own-table/review.md
      - own-table/simplify.md
      - own-table/deploy.md
  - Extend:
      - extend/own-idea.md
      - extend/index.md
      - extend/architecture.md
  - Reference:
      - reference/commands.md
      - reference/estimators.md
      - RuleSet: reference/ruleset.md
      - Workflow: reference/workflow.md
      - reference/model-file.md
      - reference/records.md
      - paper/method.md
      - paper/datasets.md
      - paper/baselines.md
      - reference/performance.md
not_in_nav: /published/**/tables/

validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

hooks: [scripts/docs_hooks.py]
watch: [src, results/published/REPORT.md]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            allow_inspection: false  # read the source; importing it would load torch
            docstring_style: numpy
            docstring_options: {warn_missing_types: false}
            docstring_section_style: list
            filters: ["!^_", "!^check_settings$"]
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_toc_entry: false
            show_source: false
