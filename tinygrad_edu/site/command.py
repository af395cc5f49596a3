"""`python -m tinygrad_edu site DIR`."""

from __future__ import annotations

import argparse
import functools
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tinygrad_edu import files
from tinygrad_edu.errors import InputError, Parser
from tinygrad_edu.site import front_page, notebooks, runtime

RECORD = ".site-files"  # lists what a build wrote, which is all that the next build may remove


def _parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="python -m tinygrad_edu site",
        description="Write the playground and the course as a static site.",
    )
    parser.add_argument(
        "folder", type=Path, metavar="DIR", help="a new folder, or one that holds an earlier site"
    )
    parser.add_argument(
        "--add", type=Path, metavar="SOURCES", help="a folder of your own notebooks and exercises"
    )
    parser.add_argument(
        "--weeks", type=int, nargs="+", default=[], metavar="N", help="just these weeks of the course"
    )
    parser.add_argument(
        "--serve", action="store_true", help="show the site on this computer only, building it if need be"
    )
    parser.add_argument(
        "--port", type=int, default=8000, help="for --serve (default 8000; 0 takes any that is free)"
    )
    return parser


def main(argv: Sequence[str]) -> int:
    """Build the site, or serve it, or both."""
    options = _parser().parse_args(argv)
    folder = options.folder
    if not 0 <= options.port <= 65535:
        raise InputError(f"--port must be from 0 to 65535, not {options.port}.")
    if options.add or options.weeks or not (options.serve and (folder / RECORD).is_file()):
        build(folder, options.add, options.weeks)
    if not options.serve:
        print(f"Publish that folder as it is. To see it first: python -m tinygrad_edu site {folder} --serve")
        return 0
    with make_server(folder, options.port) as server, suppress(KeyboardInterrupt):
        print(
            f"Serving {folder} at http://127.0.0.1:{server.server_port}/ until you press Ctrl-C", flush=True
        )
        server.serve_forever()
    return 0


def build(folder: Path, added: Path | None = None, weeks: Sequence[int] = ()) -> None:
    """Write the site. `folder` is not touched until all of it has been built."""
    _check_folder(folder, added)
    with TemporaryDirectory() as scratch:
        course, workshop, site = (Path(scratch, name) for name in ("course", "workshop", "site"))
        notebooks.write_contents(course, added, weeks)
        notebooks.require_jupyterlite()
        print("Fetching Python for the browser, and the editor...", flush=True)
        runtime.fetch_from_npm(workshop)
        front_page.write_front_page(workshop, site, runtime.write_runtime(workshop, site / "python"))
        print("Building the course...", flush=True)
        notebooks.write_jupyterlite(course, site / "course")
        (site / ".nojekyll").touch()  # or GitHub Pages leaves out each name that starts with _
        (site / "course" / ".gitignore").write_bytes(b"!*\n")  # many repositories ignore any build/
        size = sum(path.stat().st_size for path in site.rglob("*"))
        replace_site(site, folder)
    print(f"Wrote {size / 1e6:.0f} MB to {folder}")


def _check_folder(folder: Path, added: Path | None) -> None:
    if added and added.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{added} is inside {folder}, so its solutions would be published. Keep it outside.")
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder for the site.")
    if not (folder / RECORD).is_file() and (others := sorted(folder.glob("[!.]*"))):
        raise InputError(f"{folder} holds other files, such as {others[0].name}. Name a new or empty folder.")


def replace_site(site: Path, folder: Path) -> None:
    """Copy `site` over the earlier one in `folder`. Files that no build wrote, such as a CNAME, stay."""
    new = {path.relative_to(site).as_posix() for path in site.rglob("*") if path.is_file()}
    folder.mkdir(parents=True, exist_ok=True)
    record = folder / RECORD
    old = set(record.read_text(encoding="utf-8").splitlines()) if record.exists() else set()
    files.write_text(record, "\n".join(sorted(old | new)))  # in case the copy is interrupted
    for path in (folder / name for name in old - new):
        if path.resolve().is_relative_to(folder.resolve()):
            path.unlink(missing_ok=True)
            with suppress(OSError):  # it still holds something
                os.removedirs(path.parent)
    shutil.copytree(site, folder, dirs_exist_ok=True, copy_function=shutil.copyfile)
    files.write_text(record, "\n".join(sorted(new)))


class _Handler(SimpleHTTPRequestHandler):
    # Python asks the system for these, and Windows often says text/plain, which a browser will not run.
    extensions_map = {".js": "text/javascript", ".mjs": "text/javascript", ".wasm": "application/wasm"}

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")  # so that a reload shows a new build
        super().end_headers()

    def copyfile(self, source: Any, outputfile: Any) -> None:
        with suppress(ConnectionError):  # the page was closed
            super().copyfile(source, outputfile)

    def log_message(self, format: str, *arguments: Any) -> None:
        pass


def make_server(folder: Path, port: int) -> ThreadingHTTPServer:
    """A server for the folder, which only this computer can reach."""
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), functools.partial(_Handler, directory=str(folder)))
    except OSError as error:
        raise InputError(
            f"Cannot serve on port {port}: {error.strerror}. Choose another with --port."
        ) from None
