site_name: Spoons
use_directory_urls: false  # so that the site also works from a folder, with no server
strict: true
theme:
  name: readthedocs
  highlightjs: false
extra_css: [site.css]
hooks: [tools/site.py]
validation:
  anchors: warn
nav:
  - index.md
  - Tutorial: tutorial.ipynb
  - rules.md
  - Train:
      - training.md
      - networks.md
      - batch.md
      - devices.md
      - libraries.md
      - language-models.md
      - mini.md
  - Measure:
      - benchmark.md
      - evaluation.md
      - grading.md
      - playing.md
      - speed.md
  - Look up:
      - environments.md
      - game.md
      - bots.md
      - api.md
      - architecture.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: false
            members_order: source
            merge_init_into_class: true
            filters: ["!^_"]
            docstring_style: google
            docstring_section_style: list
            show_signature_annotations: false
