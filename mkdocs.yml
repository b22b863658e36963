site_name: tally-env
site_description: Fast card-game environments for reinforcement learning
theme:
  name: mkdocs
  highlightjs: false  # it would be fetched from another site
  navigation_depth: 3
use_directory_urls: false  # so the built site also opens straight from its folder
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents]
          options:
            show_root_heading: true
            show_source: false
            heading_level: 3
            docstring_options: {warn_missing_types: false}
nav:
  - Home: index.md
  - Getting started:
      - Installation: install.md
      - Tutorial: tutorial.md
  - Games:
      - Tally Fifteen: fifteen.md
      - Tens: tens.md
      - Using the environments: environments.md
      - In the browser: play.md
  - Agents and training:
      - Agents: agents.md
      - Training: training.md
      - Custom training: extending.md
      - Planning and hidden information: planning.md
  - Evaluation:
      - Evaluation: evaluation.md
      - The solver: solver.md
      - Seeds and sweeps: sweeps.md
  - Libraries:
      - Stable-Baselines3: stable-baselines3.md
      - Other libraries: libraries.md
      - Language models: language-models.md
  - Reference:
      - Speed, threads and GPUs: speed.md
      - Glossary: glossary.md
      - API: api.md
      - Architecture: architecture.md
      - Examples: examples.md
      - Changelog: changelog.md
