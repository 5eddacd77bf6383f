"""The drivers' modules import each other in no circle, wherever in a file and however they do it."""

import ast
import graphlib
import unittest
from pathlib import Path

DRIVERS = Path(__file__).parents[2] / "drivers"


def modules_under(*roots):
    return {
        ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__"): file
        for root in roots
        for file in root.glob("*/**/*.py")
    }


def imported_by(source, package, known):
    """A string that names a module counts too, since importlib could be given it."""

    def absolute(level, name):
        parents = package.split(".")[: package.count(".") + 2 - level] if level else []
        return ".".join(filter(None, [*parents, name]))

    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = absolute(node.level, node.module)
            yield from (own if (own := f"{module}.{alias.name}") in known else module for alias in node.names)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and "." in node.value.strip("."):
            yield node.value
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value[1:].isidentifier():
            yield absolute(1, node.value[1:]) if node.value.startswith(".") else ""


def graph_of(sources):
    """`sources` has each module's package and text."""
    return {
        name: set(imported_by(text, package, sources)) & (sources.keys() - {name})
        for name, (package, text) in sources.items()
    }


class Imports(unittest.TestCase):
    def test_form_no_circle(self):
        graph = graph_of(
            {
                name: (name if file.stem == "__init__" else name.rpartition(".")[0], file.read_text())
                for name, file in modules_under(DRIVERS, DRIVERS / "virtual").items()
            }
        )
        self.assertIn("tunefork_drivers.tasks", graph["tunefork_drivers.entry"])
        graphlib.TopologicalSorter(graph).prepare()

    def test_by_name_would_be_seen(self):
        sources = {"p.a": ("p", "from . import b"), "p.b": ("p", "def f(): import_module('.a', __package__)")}
        with self.assertRaises(graphlib.CycleError):
            graphlib.TopologicalSorter(graph_of(sources)).prepare()

    def test_of_user_code_are_none_of_ours(self):
        for file in (DRIVERS / "tunefork_drivers/user_code").glob("[a-z]*.py"):
            self.assertNotRegex(file.read_text(), r"from \.|tunefork|virtual_gpus", file.name)


if __name__ == "__main__":
    unittest.main()
