"""Run by a stack's Python on what record_lines.py wrote: the statements that no job reached."""

import ast
import sys
import sysconfig
from pathlib import Path


def _statements(function: ast.FunctionDef) -> set[int]:
    """The first lines of those that do something, other than to refuse."""
    return {
        node.lineno
        for statement in function.body
        for node in ast.walk(statement)
        if isinstance(node, ast.Assign | ast.AugAssign | ast.Return)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
    }


def main(reached: set[str]) -> None:
    for path in Path(__file__).with_name("training_paths.txt").read_text().split():
        tree = ast.parse((Path(sysconfig.get_path("purelib")) / path).read_text())
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        every = {line for function in functions for line in _statements(function)}
        unreached = {line for line in every if f"{path}:{line}" not in reached}
        print(f"{path}: {len(every) - len(unreached)} of {len(every)} statements reached")
        for function in functions:
            own = _statements(function)
            if missed := sorted(own & unreached):
                print(f"    {function.name}:", *(missed if len(missed) < len(own) else ["all"]))


if __name__ == "__main__":
    main(set(Path(sys.argv[1]).read_text().split()))
