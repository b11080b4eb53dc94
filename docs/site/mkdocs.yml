# build.py copies this into the folder where it gathers the pages.
site_name: driftlane
docs_dir: pages
use_directory_urls: false # So that the site works from the disk.
theme:
  name: readthedocs
  highlightjs: false # It would come from another host.
extra_css: [site.css]
validation: { omitted_files: warn, unrecognized_links: warn, anchors: warn }
nav:
  - Welcome: index.md
  - Start here:
      - docs/index.md
      - docs/guides/ao2d.md
      - docs/guides/own-tpc.md
      - docs/guides/framework.md
      - docs/guides/farm.md
      - CONTRIBUTING.md
      - docs/glossary.md
  - Using it: [docs/installing.md, docs/tool.md, docs/python.md, docs/batch.md, docs/gpu.md]
  - The stages:
      - docs/tpc-pages.md
      - docs/tpc-clusters.md
      - docs/tpc-tracks.md
      - docs/streams.md
      - docs/tpc-points.md
      - docs/compression.md
      - docs/v0s.md
      - docs/decays.md
      - docs/pixels.md
      - docs/pixel-tracks.md
      - docs/simulation.md
  - Reference:
      - docs/files.md
      - docs/limits.md
      - docs/performance.md
      - docs/architecture.md
      - settings.md
      - columns.md
      - C++: cpp/annotated.html
      - Python: python/driftlane.html
      - CHANGELOG.md
