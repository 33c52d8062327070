"""Each case has a package of its own, so that one review judges them all."""

from tests.support import said

RULE = "optional-import"


def manifest(required, extras):
    return (
        f"[project]\ndependencies = {required}\n[project.optional-dependencies]\nall = {extras}\n"
    )


def guard(statement, fallback="pass"):
    return f"try:\n    {statement}\nexcept ImportError:\n    {fallback}\n"


def loaded_by_five(module, also=""):
    return {f"lib/users/{module}_{n}.py": f"{also}\nimport lib.{module}" for n in range(5)}


def test_modules_that_have_to_load_without_a_package(repo):
    extras = ["megatron-core", "vllm", "nvidia-modelopt", "apex", "both", "own", "lazy", "pandas"]
    extras += ["again", "adopted", "second", "first", "quoted", "alone"]
    base = {
        "pyproject.toml": manifest(["both", "demoted"], extras),
        "lib/__init__.py": "from . import top, quiet, old",
        "lib/old.py": "import demoted",
        "lib/top.py": "",
        "lib/quiet.py": "",
        "lib/shared.py": "",
        "lib/kernels.py": "import apex",
        "lib/dropped.py": guard("from lib.kernels import fused"),
        "lib/caller.py": "import lib.dropped, lib.helper, lib.one, lib.two\n" + guard("import te"),
        "lib/helper.py": "",
        "lib/backend.py": "",
        "lib/twice.py": "import again",
        "lib/one.py": guard("import adopted"),
        "lib/two.py": guard("import adopted"),
        "lib/chosen.py": guard("import alone"),
        "lib/special.py": "",
        "examples/run.py": "",
        "agent/pyproject.toml": manifest(["lib[all]"], []),
        "agent/agent/__init__.py": "import lib.backend",
        **loaded_by_five("shared"),
        **loaded_by_five("twice"),
        **loaded_by_five("special", also="import first"),
        **{f"lib/filler_{n}.py": "" for n in range(9)},
    }
    head = {
        "pyproject.toml": manifest(["both"], [*extras, "demoted"]),
        "lib/top.py": "from megatron.core import (\n    mpu,  # why\n)",
        "lib/shared.py": "from .fresh import engine",
        "lib/fresh.py": "import vllm as engine",
        "lib/dropped.py": "from lib.kernels import fused",
        "lib/helper.py": "import os, te",
        "lib/quiet.py": '"""\nimport quoted\n"""\nimport both, pandas, unheard_of\n'
        + guard("import modelopt")
        + "def f():\n    import lazy",
        "lib/backend.py": "import own",
        "lib/twice.py": "import again\nfrom again.more import x",
        "lib/one.py": "import adopted",
        "lib/two.py": "import adopted",
        "lib/chosen.py": "import alone",
        "lib/special.py": "import second",
        "examples/run.py": "import vllm",
    }
    found = {(each.path, each.symbol): said(each) for each in repo.review_change(RULE, base, head)}
    expected = {
        ("lib/top.py", "megatron"): "Every import of the project",
        ("lib/old.py", "demoted"): "Every import of the project",
        ("lib/shared.py", "vllm"): "5 modules that needed nothing optional",
        ("lib/dropped.py", "apex"): "The base guards it",
        ("lib/helper.py", "te"): "This guard no longer helps",
    }
    assert found.keys() == expected.keys()
    assert all(reason in found[key] for key, reason in expected.items())


def test_stand_ins_that_are_used_on_import(repo):
    none, safe = guard("import te", "te = None"), "te, HAVE_TE = safe_import('te')\n"
    loud = {
        "base": none + "class A(te): ...",
        "decorator": none + "@te.jit\ndef f(): ...",
        "annotation": none + "def f(a: te.Tensor): ...",
        "union": none + "class A:\n    a: te | None",
        "default": safe + "def f(a=te.FAST): ...",
    }
    quiet = {
        "plain": none + "def f(a: te): ...",
        "deferred": "from __future__ import annotations\n" + none + "def f(a: te.Tensor): ...",
        "later": safe + "def f():\n    return te.run()",
        "asked": safe + "class A(te.B if HAVE_TE else object): ...",
        "usable": guard("from te import B", "B = object") + "class A(B): ...",
        "alternative": "B, _ = safe_import_from('te', 'B', alt=dict)\nb = B()",
        "needed_anyway": "import lib.needs\n" + none + "class A(te): ...",
        "already": none + "class A(te.A): ...\nclass B(te.B): ...",
    }
    base = {"lib/needs.py": "import te", "lib/already.py": none + "class A(te.A): ..."}
    head = {f"lib/{name}.py": text for name, text in (loud | quiet).items()}
    found = repo.review_change(RULE, base, head)
    assert {each.path for each in found} == {f"lib/{name}.py" for name in loud}
