import json
import pickle

import numpy as np
import pandas as pd
import pytest

import leanboost as lb

PARAMS = {"max_depth": 3, "subsample": 0.8, "seed": 3}


def squared_error(margins, dataset):
    return margins - dataset.get_label(), np.ones_like(margins)


@pytest.fixture
def data(X, y):
    with lb.Dataset(X, y) as dataset:
        yield dataset


def test_round_by_round_with_a_reset_equals_train(data):
    held = lb.memory_usage().host_bytes
    with lb.Booster(PARAMS, data) as booster:
        booster.update()
        booster.update(data, 1)
        assert lb.memory_usage().host_bytes > held
        booster.reset()
        assert lb.memory_usage().host_bytes == held
        with pytest.raises(lb.InvalidStateError):
            booster.update()
        booster.update(data)
    assert lb.memory_usage().host_bytes == held
    assert booster.save_raw() == lb.train(PARAMS, data, 3).save_raw()


def test_custom_gradients_three_ways(data):
    trained = lb.train(PARAMS, data, 2, obj=squared_error)
    with lb.Booster(PARAMS, [data]) as booster:
        booster.update(data, 0, fobj=squared_error)
        gradients, hessians = squared_error(booster.predict(data, output_margin=True), data)
        with pytest.raises(ValueError, match="shape"):
            booster.boost(data, 1, grad=gradients[1:], hess=hessians)
        booster.boost(data, 1, grad=gradients, hess=hessians)
    assert booster.save_raw() == trained.save_raw()


def test_eval_on_any_dataset(X, y, data):
    other = lb.Dataset(X[:50] + 0.1, y[:50])
    with lb.Booster(PARAMS, data) as booster:
        booster.update()
        line = booster.eval_set([(other, "a"), (data, "b")], 4, lambda p, d: ("rows", len(p)))
    rmse = np.sqrt(np.mean((booster.predict(other) - y[:50]) ** 2))
    scores = dict(item.split(":") for item in line.split("\t")[1:])
    assert line.startswith("[4]\t")
    assert list(scores) == ["a-rmse", "a-rows", "b-rmse", "b-rows"]
    assert float(scores["a-rmse"]) == pytest.approx(rmse)
    assert float(scores["b-rows"]) == 300
    held = lb.memory_usage().host_bytes
    assert booster.eval(other) == f"[0]\teval-rmse:{scores['a-rmse']}"
    assert lb.memory_usage().host_bytes == held


@pytest.mark.parametrize(("objective", "count"), [("binary:logistic", 2), ("multi:softprob", 3)])
def test_eval_on_rows_of_one_class(X, classes, objective, count):
    labels = classes % count
    booster = lb.train({"objective": objective}, lb.Dataset(X, labels), 2)
    rows = X[labels == 1]
    score = float(booster.eval(lb.Dataset(rows, np.ones(len(rows)))).rpartition(":")[2])
    probabilities = booster.predict(rows, strict_shape=True)[:, count - 2]
    assert score == pytest.approx(-np.log(probabilities).mean())


def test_a_callback_may_score_other_data_without_disturbing_training(X, y, data):
    class Score(lb.callback.TrainingCallback):
        def after_iteration(self, model, epoch, evals_log):
            self.line = model.eval(lb.Dataset(X[:9], y[:9]))

    score = Score()
    booster = lb.train(PARAMS, data, 3, callbacks=[score])
    assert booster.save_raw() == lb.train(PARAMS, data, 3).save_raw()
    assert score.line == booster.eval(lb.Dataset(X[:9], y[:9]))


@pytest.mark.parametrize(
    ("objective", "option", "shape", "strict"),
    [
        ("binary:logistic", None, (), (1,)),
        ("binary:logistic", "pred_leaf", (2,), (2, 1, 1)),
        ("binary:logistic", "pred_contribs", (5,), (1, 5)),
        ("binary:logistic", "pred_interactions", (5, 5), (1, 5, 5)),
        ("multi:softprob", None, (3,), (3,)),
        ("multi:softmax", None, (), (1,)),
        ("multi:softmax", "output_margin", (3,), (3,)),
        ("multi:softmax", "pred_leaf", (6,), (2, 3, 1)),
        ("multi:softmax", "pred_contribs", (3, 5), (3, 5)),
    ],
)
def test_shapes_are_xgboosts(X, classes, objective, option, shape, strict):
    labels = classes > 0 if objective == "binary:logistic" else classes
    booster = lb.train({"objective": objective}, lb.Dataset(X, labels), 2)
    options = {option: True} if option else {}
    assert booster.predict(X[:1], **options).shape == (1, *shape)
    assert booster.predict(X, strict_shape=True, **options).shape == (300, *strict)


def test_slices_and_ranges_agree(X, data):
    booster = lb.train({**PARAMS, "base_score": 0}, data, 5)
    np.testing.assert_array_equal(
        booster[1:4].predict(X), booster.predict(X, iteration_range=(1, 4))
    )
    np.testing.assert_allclose(sum(each.predict(X) for each in booster), booster.predict(X))
    assert booster[-1].save_raw() == booster[4:].save_raw()
    with pytest.raises(IndexError):
        booster[5]
    with pytest.raises(lb.InvalidArgumentError):
        booster.predict(X, iteration_range=(0, 6))


def test_a_copy_is_independent(data):
    booster = lb.train(PARAMS, data, 2)
    booster.set_attr(note="kept")
    for other in (booster.copy(), pickle.loads(pickle.dumps(booster))):
        with other:
            other.set_param("eta", 0)
            other.update(data)
        assert (booster.num_boosted_rounds(), other.num_boosted_rounds()) == (2, 3)
        assert other.attr("note") == "kept"
        np.testing.assert_array_equal(other.predict(data), booster.predict(data))


def test_inplace_predict_takes_its_own_missing_value(X, data):
    booster = lb.train(PARAMS, data, 3)
    holes, marked = np.where(X > 1, np.nan, X), np.where(X > 1, 99, X)
    expected = booster.predict(holes)
    np.testing.assert_array_equal(booster.inplace_predict(marked, missing=99), expected)
    np.testing.assert_array_equal(booster.predict(lb.Dataset(marked, missing=99)), expected)
    assert not np.array_equal(booster.predict(marked), expected)


def test_the_dumps_describe_the_model(tmp_path):
    frame = pd.DataFrame({"size": [1.0, 2, 1, 2] * 5, 'a "b"': ["x", "x", "y", "y"] * 5, "z": 0})
    params = {"eta": 1, "lambda": 0, "base_score": 0}
    booster = lb.train(params, lb.Dataset(frame, [0, 1, 10, 10] * 5), 1)
    assert booster.get_score() == {"size": 1, 'a "b"': 1}

    root = json.loads(booster.get_dump(dump_format="json", with_stats=True)[0])
    assert (root["split"], root["cover"]) == ('a "b"', 20)
    booster.dump_model(tmp_path / "dump", with_stats=True, dump_format="json")
    assert json.loads((tmp_path / "dump").read_text()) == [root]
    (level,) = root["split_condition"]
    assert root["children"][0 if level == "y" else 1]["leaf"] == 10
    assert booster.get_dump()[0].startswith(f'0:[a "b":{{{level}}}] yes=1,no=2,missing=')

    table = booster.trees_to_dataframe().set_index("ID")
    leaves = [f"0-{leaf:.0f}" for leaf in booster.predict(frame, pred_leaf=True)]
    np.testing.assert_allclose(table.Gain[leaves], booster.predict(frame))
    assert 1 < table.Split.dropna().item() <= 2
    booster.feature_names = ["p", "q", "r"]
    assert list(booster.get_score()) == ["p", "q"]


def test_a_damaged_file_says_how(data, tmp_path):
    whole = bytes(lb.train(PARAMS, data, 2).save_raw())
    altered = bytearray(whole)
    altered[len(whole) // 2] ^= 1
    newer = bytearray(whole)
    newer[8] += 1
    for content, message in [(whole[:-9], "truncated"), (altered, "altered"), (newer, "newer")]:
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(lb.ModelFormatError, match=message):
            lb.Booster(model_file=tmp_path / "model")
    with pytest.raises(OSError, match="absent"):
        lb.Booster(model_file=tmp_path / "absent")
    with pytest.raises(lb.InvalidStateError, match="no model"):
        lb.Booster().predict(data)


def test_a_reset_just_after_scoring_keeps_the_scores(data):
    def resets(margins, dataset):
        booster.reset()
        return "own", 0.5

    booster = lb.Booster({}, data)
    booster.update()
    assert booster.eval_set([(data, "a")], feval=resets).endswith("a-own:0.5")


def test_a_finished_model_follows_a_new_objective_or_refuses_it(X, y):
    params = {"objective": "multi:softmax", "num_class": 3}
    with lb.Dataset(X, np.digitize(y, [0, 1])) as data:
        model = lb.train(params, data, 2)
        expected = lb.train(params | {"objective": "multi:softprob"}, data, 2).predict(X)
    model.set_param("objective", "multi:softprob")
    np.testing.assert_array_equal(model.predict(X), expected)
    with pytest.raises(lb.InvalidArgumentError, match="cannot change"):
        model.set_param("base_score", 0.2)
    with pytest.raises(lb.InvalidArgumentError, match="cannot change"):
        lb.Booster({"objective": "count:poisson"}, model_file=model)
