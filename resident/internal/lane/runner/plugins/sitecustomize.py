"""Python imports this at its start. It points editable installs of other worktrees at the tree under test."""

import importlib.machinery
import json
import os
import sys

HERE = os.path.dirname(__file__)
with open(os.path.join(HERE, "trees.json"), encoding="utf-8") as trees:
    TREES = json.load(trees)


def within(folder, path):
    return (path + "/").startswith(folder + "/")


def redirect(path):
    real = os.path.realpath(path)
    tree = max((tree for tree in TREES["all"] if within(tree, real)), key=len, default=TREES["own"])
    prefixes = [os.path.realpath(prefix) for prefix in (sys.prefix, sys.base_prefix)]
    if tree == TREES["own"] or any(within(tree, prefix) and within(prefix, real) for prefix in prefixes):
        return path
    return TREES["own"] + real[len(tree) :]


sys.path[:] = [redirect(path) if os.path.isabs(path) else path for path in sys.path]
for name, module in list(sys.modules.items()):
    if name.startswith("__editable__"):  # the import hooks of setuptools
        for package, path in getattr(module, "MAPPING", {}).items():
            module.MAPPING[package] = redirect(path)
        for paths in getattr(module, "NAMESPACES", {}).values():
            paths[:] = map(redirect, paths)

# This file hides the installation's own, which must still run.
hidden = importlib.machinery.PathFinder.find_spec("sitecustomize", [path for path in sys.path if not path.endswith("/node_modules")])
if hidden and hidden.loader:
    exec(hidden.loader.get_code("sitecustomize"), {"__name__": "sitecustomize", "__file__": hidden.origin})
