import json
import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from rlnlg.methods.wayfinding import data, use

TRIP = ("--from", "Main Entrance", "--to", "room 106")


def test_route_prints_the_directions(rlnlg, writer, demo):
    printed = rlnlg("route", data.DEMO_MAP, *TRIP, "--user", "familiar")
    assert (
        printed.out == writer.directions(demo, "entrance", "kitchen", user="familiar").text + "\n"
    )


@pytest.mark.usefixtures("writer")
def test_json_gives_the_path_the_text_and_the_decisions(rlnlg):
    answer = json.loads(rlnlg("route", "demo", *TRIP, "--json", "--step-free").out)
    assert answer["path"] == ["entrance", "g1", "g2", "g6", "lift0", "lift1", "f5", "kitchen"]
    assert answer["text"].endswith(answer["steps"][-1]["text"])
    assert {"strategy", "relatum", "turning_verb"} <= {d["agent"] for d in answer["decisions"]}


@pytest.mark.usefixtures("writer")
def test_pictures_number_the_steps_and_keep_names_as_text(rlnlg, tmp_path):
    name = "$5 <b>shop$"
    (tmp_path / "map.csv").write_text(
        data.DEMO_MAP.read_text("utf-8").replace("fountain", name), "utf-8"
    )
    for file in ("plan.svg", "plan.PNG"):
        rlnlg("route", tmp_path / "map.csv", *TRIP, "--picture", tmp_path / file)
    assert (tmp_path / "plan.PNG").read_bytes().startswith(b"\x89PNG")
    words = [text.strip() for text in ElementTree.parse(tmp_path / "plan.svg").getroot().itertext()]
    assert {name, "1", "Ground floor", "Floor 1"} <= set(words)
    assert any(line.startswith("1. With the main entrance") for line in words)


@pytest.mark.usefixtures("writer")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("demo", "--from", "cafe"), "needs --from and --to"),
        (("demo", *TRIP, "--picture", "plan.gif"), ".svg or a .png"),
        (("demo", *TRIP, "--heading", "nan"), "heading must be"),
        (("nowhere.json", *TRIP), "nowhere.json: No such file"),
    ],
)
def test_mistakes_get_a_line(rlnlg, arguments, message):
    assert message in rlnlg("route", *arguments, status=1).err


@pytest.mark.skipif(sys.platform != "linux", reason="sets the cache folder as Linux does")
@pytest.mark.usefixtures("writer")
def test_the_second_call_imports_no_jax(cache_file, tmp_path):
    shutil.copytree(cache_file.parent, tmp_path / "rlnlg")
    arguments = ["route", "demo", *TRIP]
    code = f"import sys; from rlnlg.cli import main; main.run({arguments})"
    code += "; print('jax' in sys.modules)"
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert "kitchen" in printed
    assert printed.endswith("False\n")


def test_a_damaged_cache_is_learnt_again(writer, cache_file, demo):
    whole = cache_file.read_bytes()
    cache_file.write_bytes(whole[: len(whole) // 2])
    again = use.default_writer()
    assert again.directions(demo, "cafe", "lab").text == writer.directions(demo, "cafe", "lab").text
    assert len(cache_file.read_bytes()) == len(whole)


def test_train_evaluate_and_route_with_a_run(rlnlg, tmp_path):
    shutil.copy(data.DEMO_MAP, tmp_path / "site.csv")
    route = {"path": ["cafe", "g3", "g2"], "heading": 180, "human": ["go left", "go on"]}
    (tmp_path / "site.routes.jsonl").write_text(json.dumps(route))
    run = tmp_path / "run"
    rlnlg(
        "train",
        "wayfinding",
        "--preset",
        "smoke",
        "--workdir",
        run,
        "--data",
        tmp_path / "site.csv",
    )
    results = json.loads(rlnlg("evaluate", run, "--json").out)
    assert results.pop("human") == {"alignment": 50}
    assert list(results) == ["hierarchical", "random", "flat", "rules", "ngram"]
    for system, row in results.items():
        assert {"reward", "alignment"} <= row.keys()
        assert row["arrival"] == 100
        assert "floor 1" in rlnlg("route", "demo", *TRIP, "--run", run, "--system", system).out
