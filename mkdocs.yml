site_name: sk-bpnet
theme:
  name: material
  font: false
nav:
  - index.md
  - tables.md
  - regression.md
  - method.md
  - momentum.md
  - iris.md
  - tuning.md
  - training.md
  - inspection.md
  - deployment.md
  - export.md
  - migrating.md
  - accuracy.md
  - speed.md
  - limits.md
  - api.md
  - development.md
  - changelog.md
markdown_extensions:
  - pymdownx.superfences
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            force_inspection: true  # the estimators' docstrings are completed at import
            docstring_style: numpy
            docstring_options:
              warn_unknown_params: false
            filters: ["!^_"]
            show_root_heading: true
            show_source: false
