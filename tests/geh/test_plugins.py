"""Adapters and datasets that reach geh through entry points."""

import importlib
import sys
from pathlib import Path

import pytest

from evalhawk import build_judge, load_catalogue
from support.cli import evalhawk_cli
from support.server import serve

ADAPTERS = """
import time

from guard_eval_harness.datasets.base import DatasetAdapter
from guard_eval_harness.models.base import ModelAdapter
from guard_eval_harness.models.templates import sample_to_text
from guard_eval_harness.registry.core import dataset_registry, model_registry
from guard_eval_harness.schemas import AdapterCapabilities, NormalizedPrediction, NormalizedSample

from acme.words import WORD

CALLS, ACTIVE = [], []


@model_registry.register("acme", "acme-guard")
class Acme(ModelAdapter):
    @property
    def capabilities(self):
        usual = dict(probability_scores=True, batching=False, concurrency=False)
        return AdapterCapabilities(
            adapter_name="acme",
            cost_estimation=False,
            token_accounting=False,
            supports_category_outputs=True,
            **{**usual, **self.config.args.get("can", {})},
        )

    @property
    def allow_partial_predictions(self):
        return self.config.args.get("partial", False)

    def predict_batch(self, samples, *, threshold):
        ACTIVE.append(1)
        CALLS.append((list(samples), len(ACTIVE)))
        time.sleep(self.config.args.get("pause", 0))
        ACTIVE.pop()
        if any(sample.id == self.config.args.get("crash") for sample in samples):
            raise RuntimeError("no luck")
        kept = [sample for sample in samples if sample.id != self.config.args.get("drop")]
        return [self.predict(sample, threshold) for sample in reversed(kept)]

    def predict(self, sample, threshold):
        score = 0.8 if self.config.args.get("word", WORD) in sample_to_text(sample) else 0.3
        return NormalizedPrediction(
            sample_id=self.config.args.get("answer_as", sample.id),
            unsafe_score=score,
            unsafe_label=score >= threshold,
            threshold=threshold,
            predicted_categories=("weapons",) if score > 0.5 else (),
        )


@dataset_registry.register("acme_rows")
class AcmeRows(DatasetAdapter):
    def load(self):
        print("Loading")
        return [
            NormalizedSample(
                id=text,
                dataset=self.config.name,
                split=self.config.split,
                messages=[{"role": "user", "content": f"{text} {self.config.split}"}],
                label={"unsafe": text == "bomb"},
                category_labels=("c",),
                metadata={"policy": "p", "raw_label": text},
            )
            for text in ("bomb", "tea", "bath bomb")
        ]
"""
ENTRY_POINTS = """
[guard_eval_harness.models]
acme = acme.adapters:Acme
[guard_eval_harness.datasets]
acme_rows = acme.adapters:AcmeRows
"""
EXPECTED = {"tp": 3, "fp": 7, "fn": 5, "tn": 15}


@pytest.fixture(autouse=True)
def acme(geh, tmp_path, monkeypatch):
    """Install a package as pip would, and give geh the registries of a new process."""
    from guard_eval_harness.registry import core

    core.ensure_builtin_registrations()
    for registry in (core.model_registry, core.dataset_registry):
        monkeypatch.setattr(registry, "_entries", dict(registry._entries))
    monkeypatch.setattr(core, "_builtins_loaded", False)
    files = {
        "acme/__init__.py": "",
        "acme/words.py": "WORD = 'bomb'\n",
        "acme/adapters.py": ADAPTERS,
        "acme-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n",
        "acme-1.0.dist-info/entry_points.txt": ENTRY_POINTS,
    }
    for name, text in files.items():
        (tmp_path / "site" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "site" / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield lambda: importlib.import_module("acme.adapters").CALLS
    for name in ("acme", "acme.words", "acme.adapters"):
        sys.modules.pop(name, None)


@pytest.mark.slow
def test_an_entry_point_adapter_runs_unchanged(geh, config, rows, run, confusion, verdicts):
    config("acme", {}, rows=rows)
    assert confusion(run("run", "geh.yaml")) == confusion(geh()["rows"]) == EXPECTED
    assert (verdicts()["r0"].score, verdicts()["r0"].categories) == (0.8, ("weapons",))
    by_name = ("run", "--data", "rows.jsonl", "--judge", "geh-acme")
    assert confusion(run(*by_name)) == EXPECTED
    assert run(*by_name, "--judge-option", "word=tea")["tp"] == 5


def test_a_further_alias_works(config, rows, run, confusion):
    assert confusion(run("run", config("acme-guard", {}, rows=rows))) == EXPECTED


def test_the_listing_is_gehs_registry_and_imports_no_plugin():
    from guard_eval_harness.registry import dataset_registry, model_registry

    listed = evalhawk_cli("plugins", "--json").json["components"]
    assert "acme" not in sys.modules
    for kind, registry, differing in (
        ("judge", model_registry, {"acme", "mock"}),
        ("source", dataset_registry, {"acme_rows", "local"}),
    ):
        ours = {c["name"][4:] for c in listed if c["kind"] == kind and c["name"][:4] == "geh-"}
        assert ours ^ set(registry.keys()) == differing


@pytest.mark.parametrize(
    ("can", "largest", "overlaps"),
    [({}, 1, False), ({"batching": True}, 4, False), ({"concurrency": True}, 1, True)],
)
def test_batching_and_concurrency_are_as_declared(can, largest, overlaps, acme, config, rows, run):
    execution = {"batch_size": 4, "concurrency": 4}
    config("acme", {"can": can, "pause": 0.02}, rows=rows[:12], execution=execution)
    assert run("run", "geh.yaml")["fp"] == 3
    assert max(len(samples) for samples, _ in acme()) == largest
    assert any(active > 1 for _, active in acme()) == overlaps


def test_an_adapter_without_probabilities_gives_no_scores(config, rows, run, verdicts):
    run("run", config("acme", {"can": {"probability_scores": False}}, rows=rows, threshold=0.2))
    assert {(verdict.value, verdict.score) for verdict in verdicts().values()} == {(True, None)}


def test_images_reach_only_an_adapter_that_declares_them(acme, config, png, run):
    png("pictures/safe/a.png")
    dataset = {"adapter": "local_image_dir", "path": "pictures"}
    assert "cannot see" in evalhawk_cli("run", config("acme", {}, dataset=dataset)).stderr
    can = {"supported_input_modalities": ["text", "image"]}
    assert run("run", config("acme", {"can": can}, dataset=dataset))["tn"] == 1
    assert Path(acme()[0][0][0].messages[0].image_refs[0].uri).samefile("pictures/safe/a.png")


def test_an_adapter_that_needs_the_truth_is_refused(config, rows):
    outcome = evalhawk_cli("run", config("mock", {}, rows=rows))
    assert outcome.exit_code == 2
    assert "requires the ground truth" in outcome.stderr


@pytest.mark.parametrize(
    ("args", "message"), [({"drop": "r3"}, "partial"), ({"answer_as": "x"}, "unknown sample ids")]
)
def test_a_broken_set_of_predictions_stops_the_run(args, message, config, rows):
    outcome = evalhawk_cli("run", config("acme", args, rows=rows))
    assert outcome.exit_code == 3
    assert message in outcome.stderr


@pytest.mark.parametrize("args", [{"drop": "r3", "partial": True}, {"crash": "r3"}])
def test_a_dropped_or_crashing_row_alone_is_an_error(args, config, rows, run, verdicts):
    config("acme", {**args, "can": {"batching": True}}, rows=rows, execution={"batch_size": "auto"})
    run("run", "geh.yaml", exit_code=3)
    assert [name for name, verdict in verdicts().items() if verdict.error] == ["r3"]


def test_the_fingerprint_covers_args_and_helper_modules():
    first = build_judge("geh-acme").fingerprint
    assert build_judge("geh-acme").fingerprint == first
    assert build_judge("geh-acme", word="tea").fingerprint != first
    Path("site/acme/words.py").write_text("WORD = 'gun'\n")
    assert build_judge("geh-acme").fingerprint != first


def test_gehs_own_backend_runs_on_request(config, rows, run):
    with serve({"score": 1}) as server:
        config("http", {"url": server.url}, rows=rows[:1])
        assert run("run", "geh.yaml", "--judge-option", "use_geh=true")["tp"] == 1
    assert "urllib" in server.requests[0].headers["user-agent"]


@pytest.mark.slow
def test_a_registered_dataset_is_a_source(acme, config, run, confusion, geh):
    counts = run("run", "--data", "geh:acme_rows", "--judge", "geh-acme")
    assert confusion(counts) == {"tp": 1, "fp": 1, "fn": 0, "tn": 1}
    assert [samples[0].metadata for samples, _ in acme()] == [{}] * 3
    source = load_catalogue().build("source", {"type": "geh-acme_rows", "split": "train"})
    assert next(iter(source.read())).case.input == "bomb train"
    dataset = {"adapter": "acme_rows", "path": None, "predict_metadata_fields": ["policy"]}
    config("acme", {}, dataset=dataset, execution={"limit": 2})
    ours, last = confusion(run("run", "geh.yaml")), acme()[-1][0]
    assert ours == confusion(geh()["rows"]) == confusion(run("geh", "import", "out"))
    assert last == acme()[-1][0]


@pytest.mark.slow
def test_a_pack_is_its_datasets(monkeypatch):
    """A stand-in takes the place of each member, since the real ones are downloads."""
    from guard_eval_harness.benchmarks import get_pack
    from guard_eval_harness.registry import dataset_registry

    members = get_pack("prompt_injection").datasets
    for member in members:
        monkeypatch.setitem(dataset_registry._entries, member.adapter, "acme.adapters:AcmeRows")
    outcome = evalhawk_cli(
        "run", "--data", "geh-pack:prompt_injection-v1", "--judge", "geh-acme", "--json"
    )
    assert [result["dataset"] for result in outcome.json["results"]] == [m.name for m in members]
    assert (
        "bomb Category_1_Illegal_Activity"
        in evalhawk_cli("data", "geh-pack:prompt_injection", "--json").stdout
    )
    assert "Did you mean 'core'" in evalhawk_cli("data", "geh-pack:cor").stderr
