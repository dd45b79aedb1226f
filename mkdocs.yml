# Build with `make docs`, which first turns links to source files into pages.
site_name: mini-agent
site_url: !ENV [SITE_URL, "http://127.0.0.1:8000/"]  # for sitemap.xml, and the 404 page
strict: true
not_in_nav: source/**
validation:
  anchors: warn
theme:
  name: material
  font: false
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: teal
      toggle: {icon: material/weather-night, name: Dark / 深色}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: teal
      toggle: {icon: material/weather-sunny, name: Light / 浅色}
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight, toc.integrate]
extra:
  alternate:  # the plugin's own links start with /, which leaves a site that is under a sub-path
    - {lang: en, name: English, link: ./}
    - {lang: zh, name: 简体中文, link: zh/}
extra_css: [site.css]
markdown_extensions:
  - md_in_html
  - toc:
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # keeps Chinese
  - pymdownx.superfences
  - pymdownx.highlight: {pygments_lang_class: true}
plugins:
  - search:
      separator: '[\s\u200b\-,.:，。：、]+'  # jieba puts U+200B between Chinese words
  - i18n:
      languages:
        - {locale: en, name: English, default: true}
        - locale: zh
          name: 简体中文
          nav_translations: {The course: 课程, Further lessons: 进阶, Reference: 参考（英文）}
nav:
  - The course:
      - index.md
      - setup.md
      - start.md
      - v01.md
      - v02.md
      - v02-events.md
      - v03.md
      - v04.md
      - v05.md
      - recipe.md
      - work.md
  - Further lessons:
      - v06.md
      - v07.md
      - v08.md
      - v09.md
      - v10.md
      - v11.md
      - v12.md
      - v13.md
      - v14.md
      - v15.md
      - evaluation.md
      - onward.md
  - Reference:
      - commands.md
      - settings.md
      - providers.md
      - tools.md
      - limits.md
      - sandbox.md
      - documents.md
      - editing.md
      - checks.md
      - scripts.md
      - mcp.md
      - serving.md
      - deployment.md
      - security.md
      - architecture.md
      - benchmarks.md
