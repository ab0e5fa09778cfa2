"""`spinodal fit`, on files as people save them."""

import re
import resource
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from commands import spinodal_command

from spinodal import BayesianGLM, BayesianGLMClassifier

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.standard_normal((40, 3)).round(4), columns=["dose", "age", "size"])
LABELS = (2 * TABLE.dose + 5 + 0.1 * RNG.standard_normal(40)).round(4)


def fitted(path, *options):
    spinodal_command("fit", path, *options, "--out", path.with_name("out.csv"))
    return pd.read_csv(path.with_name("out.csv"))


def test_every_form_of_a_table_gives_the_estimators_fit(tmp_path):
    fit, table = BayesianGLM().fit(TABLE.to_numpy(), LABELS), TABLE.assign(outcome=LABELS)
    table.to_csv(tmp_path / "plain.csv", index=False)
    table.to_csv(tmp_path / "excel.csv", sep=";", decimal=",", encoding="utf-8-sig")
    np.savetxt(tmp_path / "bare.csv.gz", table.to_numpy())
    table.to_excel(tmp_path / "sheet.xlsx", index=False)
    np.save(tmp_path / "table.npy", table.to_numpy())
    np.savez(tmp_path / "both.npz", X=TABLE.to_numpy(), y=LABELS)
    for name, *options in (
        ("plain.csv", "--labels", "outcome"),
        ("excel.csv", "--labels", "outcome"),
        ("sheet.xlsx", "--labels", "outcome"),
        ("bare.csv.gz", "--labels", "-1"),
        ("table.npy", "--labels", "3"),
        ("both.npz", "--labels", "y", "--array", "X"),
    ):
        rows = fitted(tmp_path / name, *options)
        np.testing.assert_allclose(rows["coef"], [*fit.coef_, fit.intercept_], atol=1e-6)
        assert rows["column"][0] == ("dose" if name.endswith(("csv", "xlsx")) else "0")


@pytest.mark.slow
def test_words_are_classes(tmp_path):
    TABLE.assign(state=np.where(LABELS > 5, "well", "ill")).to_csv(tmp_path / "a.csv", index=False)
    prior = "{name: gauss_bernoulli, density: 0.3}"
    printed = spinodal_command("fit", tmp_path / "a.csv", "--labels", "state", "--prior", prior)
    assert "ill < well" in printed and "density = 0.3," in printed and "status   ok" in printed
    assert fitted(tmp_path / "a.csv", "--labels", "state")["coef"][0] > 1


def test_it_says_what_it_read(tmp_path):
    plot = np.where(np.arange(40) % 3 == 0, "yes", "no")
    year = 1961 + np.arange(40)
    table = TABLE.assign(year=year, plot=plot, outcome=LABELS - 3 * (plot == "yes") + year / 20)
    table.loc[[3, 8], "dose"] = np.nan
    table.loc[20, "outcome"] = np.nan
    table.to_csv(tmp_path / "a.csv", index_label="plant_id")
    printed = spinodal_command("fit", tmp_path / "a.csv", "--labels", "outcome")
    assert "37 samples, 5 columns: dose, age, size, year, plot_yes" in printed
    assert (
        "left out plant_id" in printed and "3 incomplete rows: line 5, line 10, line 22" in printed
    )
    rows = fitted(tmp_path / "a.csv", "--labels", "outcome").set_index("column")
    errors = rows["coef"][["dose", "year", "plot_yes"]] - [2, 0.05, -3]
    assert (errors.abs().dropna() < 4 * rows["std"][errors.index]).all()
    assert rows["std"]["plot_yes"] < 0.1


@pytest.mark.slow
def test_plinks_phenotypes_are_two_classes(tmp_path):
    rng = np.random.default_rng(1)
    genes = rng.binomial(2, 0.4, (400, 4))
    phenotype = 1 + (rng.logistic(size=400) < 2 * genes[:, 0] - 2 * genes[:, 1])
    phenotype[::20] = -9
    people = {"FID": np.arange(400) // 4, "IID": np.arange(400) % 4, "PAT": 0, "MAT": 0}
    table = pd.DataFrame(people | {"SEX": rng.integers(1, 3, 400), "PHENOTYPE": phenotype})
    table = table.join(pd.DataFrame(genes).add_prefix("snp"))
    table.to_csv(tmp_path / "a.raw", sep=" ", index=False)
    rows = fitted(tmp_path / "a.raw", "--labels", "PHENOTYPE")
    assert rows["column"].tolist() == ["SEX", "snp0", "snp1", "snp2", "snp3", "(intercept)"]
    np.testing.assert_allclose(rows["coef"][1:3], [2, -2], atol=0.7)

    table.iloc[:, 4:].to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(SystemExit, match=r"-9 may stand for a missing one. Add --missing -9"):
        spinodal_command("fit", tmp_path / "a.csv", "--labels", "PHENOTYPE")
    again = fitted(tmp_path / "a.csv", "--labels", "PHENOTYPE", "--missing", "-9")
    pd.testing.assert_frame_equal(again, rows)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [[0, 1, 2], ["high", "low", "mid"]])
def test_a_few_whole_values_are_classes_unless_a_channel_is_given(tmp_path, classes):
    labels = np.array(classes)[np.digitize(LABELS + TABLE.age, [4, 6])]
    TABLE.assign(grade=labels).to_csv(tmp_path / "a.csv", index=False)
    fit = BayesianGLMClassifier().fit(TABLE.to_numpy(), labels)
    rows = fitted(tmp_path / "a.csv", "--labels", "grade")
    by_class = rows.pivot(index="class", columns="column", values="coef")
    np.testing.assert_allclose(by_class.loc[classes, list(TABLE)], fit.coef_, atol=1e-6)
    if classes[0] == 0:
        printed = spinodal_command("fit", tmp_path / "a.csv", "--labels", "grade")
        assert "3 classes" in printed and "add --channel linear" in printed
        assert "class" not in fitted(tmp_path / "a.csv", "--labels", "grade", "--channel", "linear")


def test_a_column_may_be_named_by_a_number(tmp_path):
    table = TABLE.assign(outcome=LABELS).set_axis(["2019", "2020", "2021", "2022"], axis=1)
    table.to_csv(tmp_path / "a.csv", index=False)
    rows = fitted(tmp_path / "a.csv", "--labels", "2022", "--drop", "2021")
    assert rows["column"].tolist() == ["2019", "2020", "(intercept)"]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (TABLE, ["--labels", "sise"], "labels from 'sise': no columns have that name"),
        (TABLE.assign(y=1.5), ["--labels", "y"], "every label is 1.5"),
        (TABLE.assign(y=TABLE.index.map("n{}".format)), ["--labels", "y"], "40 different words"),
        (
            TABLE.set_axis([1, 2, 3], axis=1),
            ["--labels", "2", "--header"],
            "--labels -2 for the one",
        ),
        (TABLE.set_axis([0, 1, 2], axis=1), ["--labels", "-1"], "Add --header if .* --no-header"),
        (TABLE, ["--labels", "size", "--array", "X"], "Remove --array"),
    ],
)
def test_a_refusal_names_the_cause(tmp_path, table, options, message):
    table.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(SystemExit, match=message):
        spinodal_command("fit", tmp_path / "a.csv", *options)


def test_advice_can_be_typed_as_it_is(tmp_path):
    table = TABLE.assign(outcome=LABELS, **{"it's old": 1.0, "mass": ["<0.1", *LABELS[1:]]})
    table.to_csv(tmp_path / "a.csv", index=False)
    with pytest.raises(SystemExit, match=r"line 2, column 5 \('mass'\): '<0.1'") as refusal:
        fitted(tmp_path / "a.csv", "--labels", "outcome", "--drop", "it's old")
    advice = shlex.split(re.search(r"(--drop .*)\.$", str(refusal.value))[1])
    rows = fitted(tmp_path / "a.csv", "--labels", "outcome", *advice)
    assert rows["column"].tolist() == [*TABLE, "(intercept)"]


def test_out_keeps_text_as_text_and_replaces_only_its_own_file(tmp_path):
    data = tmp_path / "a.csv"
    TABLE.set_axis(["=1+1", "-dose", "b"], axis=1).assign(y=LABELS).to_csv(data, index=False)
    assert fitted(data, "--labels", "y")["column"].tolist()[:3] == ["'=1+1", "'-dose", "b"]
    assert len(fitted(data, "--labels", "y", "--drop", "b")) == 3
    (tmp_path / "link.csv").symlink_to(data)
    (tmp_path / "notes.csv").write_text("mine")
    for name, cause in ("link.csv", "is an input"), ("notes.csv", "not written by spinodal"):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(SystemExit, match=cause):
            spinodal_command("fit", data, "--labels", "y", "--out", tmp_path / name)
        assert (tmp_path / name).read_bytes() == before


@pytest.mark.slow
def test_a_failed_write_leaves_the_old_file(tmp_path):
    TABLE.assign(y=LABELS).to_csv(tmp_path / "a.csv", index=False)
    before = fitted(tmp_path / "a.csv", "--labels", "y")
    ended = subprocess.run(
        [sys.executable, "-m", "spinodal", "fit", "a.csv", "--labels", "0", "--out", "out.csv"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)),
    )
    assert ended.returncode and "is left as it was" in ended.stderr
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), before)
