"""The benchmark of recall counts a fault only where a finding is about it."""

from benchmarks.recall.__main__ import main


def test_a_fault_counts_by_its_line_or_by_its_name(repo, tmp_path, capsys):
    base = repo.commit({"a.py": "x = 1\n", "b.py": ""})
    head = repo.commit({"a.py": "x = 1\nprint(rank)\n", "b.py": "y = 2\n"})
    fix = repo.commit({"a.py": "x = 1\n"})
    faults = {
        "on-line": 'path = "a.py"\nlines = [2, 2]',
        "named": 'path = "b.py"\nlines = [1, 1]\nsymbol = "rank"\nalso = ["a.py"]',
        "beside": 'path = "a.py"\nlines = [1, 1]\nsymbol = "ran"',
    }
    (cases := tmp_path / "cases.toml").write_text(
        f'[[case]]\nname = "c"\nrepository = "team/repo"\nbase = "{base}"\nhead = "{head}"\n'
        + "".join(
            f'[[case.fault]]\nkind = "{kind}"\nfixed_by = "{fix}"\n{place}\n'
            for kind, place in faults.items()
        )
    )
    assert main([str(tmp_path), "--cases", str(cases)]) == 0
    assert capsys.readouterr().out.endswith("c (beside): missed\nReported 2 of 3.\n")
