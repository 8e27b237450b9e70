import pytest

from rlnlg.errors import UserError
from rlnlg.text.files import read_lines
from rlnlg.text.splits import load_splits
from rlnlg.training import settings


def load(folder, files, **changes):
    for name, numbers in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("\n".join(map(str, numbers)))
    config = settings.base("any")
    config.update_from_flattened_dict({"inputs.data": str(folder), **changes})

    def read(paths):
        return [int(line) for path in paths for line in read_lines(path)]

    return load_splits(config, read=read, demo=list, key=int)


def test_names_give_the_parts_and_no_example_is_in_two(tmp_path):
    files = {"Train.txt": [1, 2, 3, 4], "valid/a": [3, 4], "test_2016": [4, 5], "README": ["x"]}
    assert load(tmp_path, files) == ([1, 2], [3], [4, 5])


def test_with_only_train_and_dev_the_dev_part_is_the_test(tmp_path):
    train, validation, test = load(tmp_path, {"train": range(50), "dev": [100, 101]})
    assert test == [100, 101]
    assert len(validation) == 5
    assert sorted(train + validation) == list(range(50))


def test_missing_parts_come_from_the_seed_and_keep_duplicates_together(tmp_path):
    files = {"all": [*range(100), *range(100)]}
    first, again, other = (load(tmp_path, files, seed=seed) for seed in (0, 0, 1))
    assert first == again != other
    assert [len(set(part)) for part in first] == [80, 10, 10]


def test_data_to_evaluate_on_is_all_test_unless_a_part_is_named_so(tmp_path):
    assert load(tmp_path, {"a": [1, 2]}, **{"data.only_test": True}).test == [1, 2]
    assert load(tmp_path, {"test": [3]}, **{"data.only_test": True}).test == [3]


def test_too_little_data_is_refused(tmp_path):
    with pytest.raises(UserError, match="Too few"):
        load(tmp_path, {"all": [1, 1, 2]})
