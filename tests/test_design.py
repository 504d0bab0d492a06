import ast

from wmlib import settings

# A module may import those of its own layer and below.
LAYERS = [
    "errors settings files formats pixels images metrics recipe",
    "coco photos marks scenes pages pairs",
    "models",
    "removal",
    "api batch training",
    "benchmark experiments guided activations auditing records",
    "plots widgets lesson notebooks pipeline refresh",
    "cli __init__ __main__",
]


def test_imports_go_one_way():
    height = {name: number for number, layer in enumerate(LAYERS) for name in layer.split()}
    for path in settings.PACKAGE.rglob("*.py"):
        own = path.relative_to(settings.PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "wmlib":
                for used in node.module.split(".")[1:2] or [alias.name for alias in node.names]:
                    assert height[used] <= height[own], f"{path.name} imports {used}"
