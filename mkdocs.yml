site_name: edgerig
site_description: A testbed for task offloading in edge computing
strict: true
# The built site opens from a folder, with no server and no network.
use_directory_urls: false
theme:
  name: readthedocs
  highlightjs: false
exclude_docs: |
  generate.py
  screenshot.py
  __pycache__/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Start:
      - index.md
      - systems.md
      - tutorial.md
      - concepts.md
      - glossary.md
  - Set up an experiment:
      - scenario.md
      - tasks.md
      - radio.md
      - data.md
      - mobility.md
      - faults.md
      - compare.md
      - papers.md
  - Understand the results:
      - metrics.md
      - bound.md
      - energy.md
      - report.md
      - dashboard.md
      - plots.md
      - recording.md
      - outputs.md
      - figures.md
  - Methods:
      - offloading.md
      - irao.md
      - baselines.md
      - exact.md
      - solve.md
      - dispatch.md
      - forecast.md
      - plugins.md
  - Real boards:
      - lab.md
      - virtual-board.md
      - probes.md
      - firmware.md
      - protocol.md
  - Reference:
      - reference/commands.md
      - reference/scenario.md
      - reference/metrics.md
      - reference/methods.md
      - reference/python.md
      - citing.md
  - Work on edgerig:
      - architecture.md
      - extending.md
      - development.md
