"""Opening a lab on a repository's working tree."""

from contextlib import AbstractContextManager

from verifygate.change.git import Git
from verifygate.change.replica import repository_files
from verifygate.change.tree import build_products, working_paths
from verifygate.lab.progress import Progress
from verifygate.lab.session import Lab
from verifygate.lab.tree import Tree
from verifygate.model.options import Options


def working_tree(git: Git, paths: tuple[str, ...] | None = None) -> Tree:
    products = build_products(git)
    seen = working_paths(git) if paths is None else paths
    return Tree(git.root, seen, products.paths, repository_files(git), products.too_large)


def open_lab(git: Git, options: Options | None = None, progress: Progress | None = None) -> AbstractContextManager[Lab]:
    return Lab.open(working_tree(git), options, progress)
