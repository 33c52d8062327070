from reviewbot.repo.novelty import unmatched


def test_each_old_item_excuses_one_new_one():
    assert unmatched("aab", "a", str) == ["a", "b"]


def test_uncounted_it_excuses_all_that_equal_it():
    assert unmatched("aab", "a", str, counted=False) == ["b"]


def test_the_surest_key_pairs_first():
    assert unmatched(["A", "a"], ["a"], str, str.lower) == ["A"]


def test_what_a_surer_key_has_paired_excuses_nothing_else():
    assert unmatched(["A", "a"], ["a"], str, str.lower, counted=False) == ["A"]
    assert unmatched(["A"], ["a"], str, str.lower, counted=False) == []


def test_a_copied_folder_makes_nothing_new(repo):
    files = {f"{n}.py": f"print(missing, {n})\n" for n in range(10)}
    files["run.sh"] = "train\n  --steps 1\n"
    repo.commit({f"old/{path}": text for path, text in files.items()})
    files["0.py"] += "print(1)\n"
    repo.commit({f"new/{path}": text for path, text in files.items()})
    found = repo.review("undefined-name", "broken-script").findings
    assert [each.path for each in found] == ["new/0.py"]
