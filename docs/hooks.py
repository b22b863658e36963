"""MkDocs hooks: the README becomes the home page, and the examples and the changelog become pages of their own."""

import re
from pathlib import Path

from mkdocs.structure.files import File

ROOT = Path(__file__).parents[1]


def anchor(example: str) -> str:
    return re.sub(r"[^\w-]", "", example)


def top_level_page(name: str) -> str:
    """Read a page from the root of the repository, and make its links to the manual work on the site."""
    return (ROOT / name).read_text("utf-8").replace("](docs/", "](")


def on_files(files, config):
    examples = ["# Examples"]
    for path in sorted(ROOT.glob("examples/**/*.py")):
        examples.append(
            f"## {path.relative_to(ROOT / 'examples').as_posix()}\n\n```python\n{path.read_text('utf-8')}```"
        )
    home = top_level_page("README.md").replace("](examples", "](../examples")
    home = home.replace("](CHANGELOG.md)", "](changelog.md)")
    files.append(File.generated(config, "index.md", content=home))
    files.append(File.generated(config, "changelog.md", content=top_level_page("CHANGELOG.md")))
    files.append(File.generated(config, "examples.md", content="\n\n".join(examples)))
    return files


def on_page_markdown(markdown, **_):
    """A link to an example's file, which works in the repository, leads to its section on the site."""
    markdown = re.sub(r"\]\(\.\./examples/(\S+\.py)\)", lambda link: f"](examples.md#{anchor(link[1])})", markdown)
    return re.sub(r"\]\(\.\./examples(/ecosystem)?/?\)", "](examples.md)", markdown)
