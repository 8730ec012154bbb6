"""Opening a lab on a repository's working tree."""

from contextlib import AbstractContextManager

from verifygate.change.git import Git
from verifygate.change.replica import repository_files
from verifygate.change.tree import build_products, working_paths
from verifygate.lab.progress import Progress
from verifygate.lab.session import Lab
from verifygate.lab.tree import Tree
from verifygate.model.change import Change
from verifygate.model.options import Options


def working_tree(git: Git, change: Change | None = None) -> Tree:
    products, paths = build_products(git), change.paths if change else working_paths(git)
    read = {file.path: file.new for file in (change.files if change else ()) if file.regular and file.new is not None}
    return Tree(git.root, paths, products.paths, repository_files(git), products.too_large, read, git.lender)


def open_lab(git: Git, options: Options | None = None, progress: Progress | None = None) -> AbstractContextManager[Lab]:
    return Lab.open(working_tree(git), options, progress)
