"""Logged models behind MLflow's server on loopback, against Python and task=predict.

A process of its own takes seconds to start, so only one model gets `mlflow models serve`. The others get the same
application in a thread.
"""

import json
import socket
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import mlflow
import numpy as np
import pandas as pd
import pytest
import uvicorn
from data.test_encoder import write_model
from mlflow.pyfunc import scoring_server

from mmreg import LDA
from mmreg.data.inputs import Column, Lists, Vectors
from mmreg.estimator.storage import load

TRACKED = "evaluation.folds=0 tracking.enabled=true"
TEXTS = ["The battery died within a week.", "", None, "NA", "123", 'Late, "crushed" parcel\nand a slow courier']


@dataclass
class Server:
    port: int

    def post(self, body):
        """The status, and the rows or the error's message. `body` is JSON, or CSV if it is a string."""
        is_csv = isinstance(body, str)
        headers = {"Content-Type": "text/csv" if is_csv else "application/json"}
        content = body if is_csv else json.dumps(body)
        request = Request(f"http://127.0.0.1:{self.port}/invocations", content.encode(), headers)
        try:
            with build_opener(ProxyHandler({})).open(request) as response:
                return 200, pd.DataFrame(json.load(response, parse_constant=pytest.fail)["predictions"])
        except HTTPError as error:
            with error:
                return error.code, json.load(error)["message"].rpartition("Error: ")[2]

    def assert_answers(self, records, expected, csv=True):
        for name, body in requests_for(records).items():
            if name != "csv" or csv:
                status, rows = self.post(body)
                assert status == 200, (name, rows)
                assert_same(rows, expected, name)

    def assert_refuses(self, body, cause):
        status, message = self.post(body)
        assert status == 400
        assert cause in message


def requests_for(records):
    columns = {name: [record[name] for record in records] for name in records[0]}
    return {
        "split": {"dataframe_split": {"columns": list(columns), "data": [list(each.values()) for each in records]}},
        "records": {"dataframe_records": records},
        "instances": {"instances": records},
        "rows": {"inputs": records},
        "columns": {"inputs": columns},
        "csv": pd.DataFrame(records).to_csv(index=False),
    }


def assert_same(found, expected, name=""):
    assert list(found) == list(expected), name
    for column in expected:
        cells = [[None if pd.isna(cell) else cell for cell in each[column]] for each in (found, expected)]
        assert cells[0] == pytest.approx(cells[1]), (name, column)


@pytest.fixture
def logged(fit, monkeypatch):
    """Fits, and gives the URI of the run's model."""

    def run(line):
        outcome = fit(f"{line} {TRACKED}")
        assert "tracking.uri" not in outcome.out
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{Path.cwd()}/mlflow.db")
        return f"runs:/{outcome.out.partition('runs:/')[2][:32]}/model"

    return run


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv(
        "_MLFLOW_IS_IN_SERVING_ENVIRONMENT", "false"
    )  # so that it is restored, as the application sets it
    with ExitStack() as stopping:

        def start(uri):
            listening = stopping.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = uvicorn.Server(uvicorn.Config(scoring_server.init(mlflow.pyfunc.load_model(uri)), log_config=None))
            thread = threading.Thread(target=server.run, args=([listening],))
            thread.start()
            stopping.callback(thread.join)
            stopping.callback(setattr, server, "should_exit", True)
            return Server(listening.getsockname()[1])

        yield start


@pytest.fixture
def predicted(mmreg):
    """What task=predict makes of these records, which must be what Python does."""

    def run(records, text="text", line="", **inputs):
        Path("new.jsonl").write_text("\n".join(map(json.dumps, records)))
        table = mmreg(f"task=predict load=out data.path=new.jsonl {line}", "new").table("predictions")
        model = load("out/model.npz")
        shares = model.transform([record[text] or "" for record in records], **inputs)
        np.testing.assert_allclose(table.filter(like="share: "), shares[:, model.topic_order_])
        return table.drop(columns="id")

    return run


def test_a_plain_model(logged, serve, predicted, reviews):
    reviews.rename(columns={"text": "Body"}).to_csv("reviews.csv", index=False)
    uri = logged("data.text=body")
    server = serve(uri)
    records = [{"stars": 3, "Body": text} for text in TEXTS]
    expected = predicted(records, "Body")
    server.assert_answers(records, expected)
    for row in range(3):
        server.assert_answers([records[row]], expected[row : row + 1])
    for key in "inputs", "instances":
        assert_same(server.post({key: TEXTS})[1], expected)
    assert_same(server.post({"inputs": {"text": TEXTS[0]}})[1], expected[:1])
    assert_same(server.post({"dataframe_records": [{"Body": 123}]})[1], expected[4:5])
    server.assert_refuses({"inputs": [{"title": "Battery"}]}, "a column named")
    server.assert_refuses({"dataframe_records": [{"Body": {"a": 1}}]}, "an object where its text should be")
    server.assert_refuses("Body\n", "no row")

    model = mlflow.pyfunc.load_model(uri)
    texts = pd.Series(TEXTS, list("abcdef"))
    for given in TEXTS, np.array(TEXTS), texts, texts.to_frame("text"), {"Body": TEXTS}:
        assert_same(model.predict(given), expected)
    assert list(model.predict(texts).index) == list("abcdef")
    assert_same(model.predict(TEXTS[0]), expected[:1])
    assert list(model.predict(model.input_example)) == model.metadata.get_output_schema().input_names()


@pytest.mark.parametrize("target", ["label", "product"])
def test_a_supervised_model(logged, serve, predicted, target):
    server = serve(logged(f"model=slda data.target={target}"))
    records = [{"text": text} for text in TEXTS]
    expected = predicted(records)
    assert expected["prediction"][0] == pytest.approx(load("out/model.npz").predict(TEXTS[:1])[0])
    server.assert_answers(records, expected)


def test_an_encoded_model(logged, serve, predicted, reviews, monkeypatch, tmp_path):
    monkeypatch.setenv("MMREG_CACHE_DIR", str(tmp_path / "cache"))
    letters = np.array(list("abcdefgh"))[np.random.default_rng(0).integers(8, size=len(reviews))]
    reviews.assign(text=letters + " " + reviews["text"]).to_csv("reviews.csv", index=False)
    encoder = write_model(tmp_path / "encoder")
    uri = logged(
        f"regularizer=neighbors regularizer.neighbors.encoder={encoder} regularizer.neighbors.check_order=false"
    )
    assert ".whl[embed]" in Path(mlflow.pyfunc.get_model_dependencies(uri)).read_text()
    server = serve(uri)
    records = [{"text": text} for text in ["a battery", "h battery", "", None]]
    expected = predicted(records)
    assert not expected.iloc[0].equals(expected.iloc[1])
    server.assert_answers(records, expected)
    (encoder / "model.safetensors").unlink()  # which only a second set-up would miss
    server.assert_answers(records, expected)


def test_vectors_and_links(logged, serve, predicted, reviews):
    vectors = np.random.default_rng(0).integers(-9, 9, (len(reviews), 3))
    np.save("vectors.npy", vectors)
    ids = [f"{row:03}" for row in range(len(reviews))]
    reviews.assign(id=ids, cites=np.roll(ids, 1)).to_csv("reviews.csv", index=False)
    inputs = "data.embeddings=vectors.npy data.links=cites regularizer.neighbors.check_order=false"
    uri = logged(f"regularizer=neighbors {inputs}")
    server = serve(uri)
    records = [{"text": TEXTS[0], "embeddings": vectors[row].tolist(), "cites": ids[row]} for row in (7, 8)]
    links = np.eye(len(reviews))[[7, 8]]
    expected = predicted(records, line="data.embeddings=embeddings", embeddings=vectors[[7, 8]], links=links)
    server.assert_answers(records, expected)
    server.assert_answers([each | {"cites": [each["cites"]]} for each in records], expected, csv=False)
    server.assert_refuses({"inputs": TEXTS}, "fitted with embeddings")
    server.assert_refuses({"inputs": [records[0] | {"embeddings": [1, 2]}]}, "width 2")
    server.assert_refuses({"inputs": [records[0] | {"embeddings": "vectors.npy"}]}, "not a list of numbers")
    server.assert_refuses({"inputs": [records[0] | {"cites": "nobody"}]}, "nobody")
    model = mlflow.pyfunc.load_model(uri)
    assert len(model.predict(model.input_example)) == 1


def test_a_model_with_covariates_under_mlflows_own_command(logged, spawn, predicted, reviews):
    shops = reviews["product"].map(dict(zip(reviews["product"].unique(), ["007", "7", "1.10", "x", "y"], strict=False)))
    days = pd.date_range("2024-01-01", periods=len(reviews)).astype(str)
    reviews.assign(shop=shops, price=reviews["label"] + 0.5, day=days).to_csv("reviews.csv", index=False)
    uri = logged("model=dmr 'model.formula=C(shop) + price + day'")
    with socket.create_server(("127.0.0.1", 0)) as free:
        server = Server(free.getsockname()[1])
    process = spawn(f"mlflow models serve -m {uri} --env-manager local --host 127.0.0.1 --port {server.port}")

    rows = zip(TEXTS, ["007", "7", "1.10", "007", "7", None], [1, 2, 3, 4, None, 5], strict=True)
    records = [{"id": 1, "day": "2024-03-01", "text": text, "shop": shop, "price": price} for text, shop, price in rows]
    with pytest.warns(UserWarning, match="average document"):
        expected = predicted(records, covariates=pd.DataFrame(records))
    model = mlflow.pyfunc.load_model(uri)
    assert model.metadata.get_input_schema().required_input_names() == ["text", "shop", "price", "day"]
    assert_same(model.predict(pd.DataFrame(records[:4]).astype({"day": "datetime64[ns]"})), expected[:4])
    assert list(model.predict(model.input_example)) == list(expected)
    twins = model.predict([records[0], records[0] | {"shop": "7"}])
    assert not twins.iloc[0].equals(twins.iloc[1])

    while not is_listening(server.port):
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.2)
    server.assert_answers(records, expected)
    for row in range(3):
        server.assert_answers([records[row]], expected[row : row + 1])
    server.assert_refuses({"inputs": TEXTS}, "missing inputs ['text', 'shop', 'price', 'day']")
    server.assert_refuses({"inputs": [records[0] | {"price": "cheap"}]}, "'price' must hold numbers")


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_a_plugins_inputs_arrive_by_name(fit, logged, serve, reviews, monkeypatch):
    fit("evaluation.folds=0")  # so that Hydra's schemas, which last, are made without these inputs
    monkeypatch.setattr(LDA, "inputs", (Lists("authors"), Column("town", column="home town"), Vectors("place")))
    columns = {"authors": "Ann; 007", "Home town": "01234", "place": reviews["label"]}
    reviews.assign(**columns).to_csv("reviews.csv", index=False)
    server = serve(logged(""))
    read = []
    read_new = LDA.read_new

    def noting(*arguments, **inputs):
        read.append(read_new(*arguments, **inputs))
        return read[-1]

    monkeypatch.setattr(LDA, "read_new", noting)
    rows = [("007", "007", 1), ("Cy; Di", None, 2)]
    records = [{"text": TEXTS[0]} | dict(zip(columns, row, strict=True)) for row in rows]
    expected = {"authors": [("007",), ("Cy", "Di")], "town": ["007", None], "place": [[1], [2]]}
    for name, body in requests_for(records).items():
        assert server.post(body)[0] == 200, name
        assert {name: value.tolist() for name, value in read[-1].inputs.items()} == expected
    server.assert_refuses({"inputs": TEXTS}, "missing inputs ['text', 'authors', 'Home town', 'place']")
