"""The playground and the course, as a static site: `python -m tinygrad_edu site DIR`.

`command`, `runtime`, `front_page` and `notebooks` build it. The other files, and those in `web/`, run in the browser.
"""
