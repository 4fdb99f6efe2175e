"""Reading data sets as their publishers ship them, preparing them, and splitting them."""

import gzip
import lzma
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeids.errors import InputError
from edgeids_trainer.recipe import ModelRecipe, PreparationRecipe, load_recipe
from edgeids_trainer.tables.audit import audit
from edgeids_trainer.tables.preparation import Preparation
from edgeids_trainer.tables.protocols import split
from edgeids_trainer.tables.table import Table
from support import corpus
from support.training import flows, refusal, train

CLEAN = "bytes,rate,proto,label\n1200,0.5,tcp,normal\n34000,-2.25,udp,dos\n5,,tcp,normal\n"


def table_of(tmp_path, text, name="table", **options):
    (tmp_path / "data.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return Table(name, tmp_path, **options)


def column(table, name):
    return table.values[:, [each.name for each in table.columns].index(name)]


def from_header(file, *rows, blank="0"):
    names = corpus("tables/headers", file).read_text().splitlines()[0].split(",")
    return "\n".join(",".join(cells) for cells in [names, *([row.get(name, blank) for name in names] for row in rows)])


def test_nsl_kdd_has_no_header_five_classes_and_an_official_split():
    table = Table("nsl-kdd", corpus("tables/nsl-kdd"))
    assert table.classes == ["normal", "dos", "probe", "r2l", "u2r"]
    assert (table.values.shape, table.is_test.sum()) == ((125_973 + 22_544, 41), 22_544)
    assert np.bincount(table.labels[~table.is_test]).tolist() == [67_343, 45_927, 11_656, 995, 52]


@pytest.mark.parametrize(
    ("name", "file", "leak"),
    [
        ("unsw-nb15", "unsw-nb15/UNSW_NB15_82332-rows.csv.xz", "id"),
        ("ton-iot", "ton-iot-network/train_test_network.csv.xz", "src_ip"),
    ],
)
def test_the_audit_names_a_known_leak_that_is_left_out(tmp_path, name, file, leak):
    lines = lzma.decompress(corpus("tables", file).read_bytes()).splitlines(keepends=True)
    (tmp_path / "part.csv").write_bytes(b"".join(lines[::10]))
    output = train("audit", "--dataset", name, "--data", tmp_path)
    assert any(line.startswith(f"`{leak}` alone") and line.endswith("it is left out") for line in output.splitlines())
    assert "still a feature" not in output and "grouped by class" in output


def test_edge_iiotsets_two_spellings_of_zero_are_one_value(tmp_path):
    rows = [{"mqtt.protoname": "0", "Attack_type": "Normal"}, {"mqtt.protoname": "0.0", "Attack_type": "DDoS_UDP"}] * 40
    text = from_header(
        "edge-iiotset.csv", *rows, {"mqtt.protoname": "MQTT", "tcp.flags": "0x00000018", "Attack_type": "XSS"}
    )
    table = table_of(tmp_path, text, "edge-iiotset")
    assert table.classes == ["normal", "ddos", "injection"]
    assert (column(table, "tcp.flags")[-1], audit(table)) == (24, [])
    assert [each.column for each in audit(Table("edge-iiotset", tmp_path, keep_leaks=True))] == ["mqtt.protoname"]


def test_edge_iiotsets_shifted_rows_are_pointed_out(capsys):
    table = Table("edge-iiotset", corpus("tables/headers/edge-iiotset.csv"))
    assert {"ip.src_host", "tcp.payload", "frame.time"} <= set(table.leaks)
    assert "2 rows are in the wrong columns" in capsys.readouterr().err


def test_cic_iiots_lists_go_and_their_lengths_stay(tmp_path):
    benign = {"label2": "benign", "network_ips_all": "\"['10.0.0.1', '10.0.0.2']\"", "network_ips_all_count": "2"}
    table = table_of(tmp_path, from_header("datasense.csv", benign, {"label2": "recon"}), "cic-iiot-2025")
    assert (len(table.columns), table.classes) == (71, ["normal", "recon"])
    assert column(table, "network_ips_all_count").tolist() == [2, 0]


def test_x_iiotids_dashes_and_question_marks_are_missing(tmp_path):
    rows = [{"Duration": text, "class2": label} for text, label in [("-", "Normal"), ("?", "RDOS"), ("1.5", "Normal")]]
    table = table_of(tmp_path, from_header("x-iiotid.csv", *rows), "x-iiotid")
    np.testing.assert_equal(column(table, "duration"), [np.nan, np.nan, 1.5])
    assert not {"scr_ip", "class1", "class3"} & {each.name for each in table.columns}


def test_bot_iot_is_read_with_either_separator(tmp_path):
    small = table_of(tmp_path, from_header("bot-iot.csv", {"category": "Normal"}, {"category": "DDoS"}), "bot-iot")
    whole = Table("bot-iot", corpus("tables/bot-iot"))
    assert (small.classes, whole.classes, len(whole.labels)) == (["normal", "ddos"], ["normal", "theft"], 142)
    assert "saddr" in set(small.leaks) & set(whole.leaks)


def test_cic_ids2017s_spaces_infinities_and_doubled_name(tmp_path):
    text = " Destination Port, Flow Duration,Flow Bytes/s, Fwd Header Length, Fwd Header Length, Label\n"
    table = table_of(
        tmp_path, text.encode() + b"80,3,Infinity,20,20,BENIGN\n80,4,7,32,32,Web Attack \x96 XSS\n", "cic-ids2017"
    )
    assert (table.leaks, len(table.columns)) == (["destination port"], 4)
    np.testing.assert_equal(column(table, "flow bytes/s"), [np.nan, 7])
    assert len(Table("cic-ids2017", corpus("tables/cic-ids2017")).labels) == 6311


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffFlows, March\r\n\r\nBytes;Rate;Proto;Label\r\n"
        "1.200;0,5;TCP;Normal\r\n;;;\r\n34.000;-2,25;udp;DoS\r\n5;n/a;tcp;BENIGN\r\n",
        'bytes,rate,proto,label\n"1,200",0.5, tcp ,0\n"34,000",(2.25),udp,dos\nbytes,rate,proto,label\n5,-,tcp,0\n',
        CLEAN.replace(",", "\t").encode("utf-16"),
    ],
)
def test_a_table_is_read_as_people_save_it(tmp_path, text):
    clean, other = table_of(tmp_path, CLEAN), table_of(tmp_path, text)
    np.testing.assert_equal(other.values, clean.values)
    assert (other.classes, other.labels.tolist()) == (["normal", "dos"], [0, 1, 0])


def test_parquet_and_gzip_give_the_same_table(tmp_path):
    clean = table_of(tmp_path, CLEAN)
    pd.read_csv(tmp_path / "data.csv").to_parquet(tmp_path / "data.parquet")
    (tmp_path / "data.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    for name in "data.parquet", "data.csv.gz":
        np.testing.assert_equal(Table("table", tmp_path / name).values, clean.values)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "cannot be read|no column"),
        ("a,b\n1,2\n", "no column `label`"),
        ("a,label\n1,good\n2,bad\n", "--normal"),
        ("id,label\n1,0\n2,1\n", "no column to learn from"),
        ("a;label\n1,234;0\n2,345;1\n", "decimals or thousands"),
        ("a,label\n" + "".join(f"1,{n}\n" for n in range(200)), "over 100 values"),
        ("a,label\n1,0\n1,1\n1,0\n1,2,3,1\n", "line 5"),
    ],
)
def test_a_table_that_cannot_be_used_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        table_of(tmp_path, text)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*'01,,;\n\n".-e\0\ré ', "0x", "1e99", "label", "normal"])).map("".join))
def test_any_text_is_a_table_or_a_clear_error(tmp_path_factory, text):
    with suppress(InputError):
        table = table_of(tmp_path_factory.mktemp("any"), f"a,label\n1,0\n2,1\n{text}")
        assert len(table.values) == len(table.labels) >= 2
        assert not np.isinf(table.values).any()


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("median", [0, 2, 100]),
        ("iqr-cap", [0, 0, 6]),
        ("log", [0, 0, np.log(101)]),
        ("min-max", [0, 0, 1]),
        ("z-score", [-(2**0.5), -(2**0.5), 6]),
        ("quantile", [0, 0, 1]),
    ],
)
def test_a_step_is_fitted_on_some_rows_and_works_on_others(tmp_path, step, expected):
    table = table_of(tmp_path, "a,label\n0,0\n1,0\n2,0\n3,0\n4,0\n0,1\n,1\n100,1\n")
    prepare = Preparation(PreparationRecipe(steps=(step,)), table.columns, table.values[:5])
    assert prepare(table.values[5:])[:, 0] == pytest.approx(expected)


def test_words_are_encoded_and_rows_are_ranked(tmp_path):
    table = table_of(tmp_path, "a,b,label\n3,tcp,0\n0,udp,0\n9,gre,1\n")
    one_hot, ordinal, ranks = (
        Preparation(PreparationRecipe(encoding, steps), table.columns, table.values[:2])
        for encoding, steps in [("one-hot", ()), ("ordinal", ()), ("ordinal", ("row-ranks",))]
    )
    assert one_hot.features == ["a", "b=tcp", "b=udp"]
    assert one_hot(table.values).tolist() == [[3, 1, 0], [0, 0, 1], [9, 0, 0]]
    assert ordinal(table.values)[:, 1].tolist() == [1, 2, 0]
    assert ranks(table.values).tolist() == [[2.5, 0.5], [0.5, 2.5], [2.5, 0.5]]


def test_the_clean_protocol_lets_nothing_of_the_test_rows_into_training(tmp_path):
    lines = flows(tmp_path / "data.csv").read_text().splitlines(keepends=True)
    table = table_of(tmp_path, "".join(lines + lines[1:]))
    recipe = load_recipe("lstm-cnn-attention", ModelRecipe, ["preparation.window=4"])
    keys, real = table.row_keys(table.labels), len(table.labels)

    papers = split(table, recipe, clean=False)
    assert (papers.test >= real).any()  # SMOTE's rows
    assert np.isin(
        keys[papers.test[papers.test < real]], keys[papers.problem.training[papers.problem.training < real]]
    ).any()

    problem, test, preparation, _, origins = split(table, recipe, clean=True)
    keys, real = keys[origins], len(origins)
    learned = problem.training[problem.training < real]
    assert test.max() < real
    assert not np.isin(keys[test], keys[learned]).any()
    assert not np.isin(problem.previous[problem.training], test).any()
    assert preparation(table.values[origins[learned]]).mean(axis=0) == pytest.approx(0, abs=1e-4)
    assert len(set(np.bincount(problem.labels[problem.training]))) == 1
    assert problem.inputs(test).shape == (len(test), 4, 7)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nonesuch"], "these ship: "),
        (["dae-dffnn", "--set", "network.epoch=3"], "unknown field `epoch`"),
        (["dae-dffnn", "--set", "classifier=tree"], "exactly one of"),
        (["dae-dffnn", "--label", "verdict"], "no column `verdict`"),
    ],
)
def test_a_wrong_command_is_refused_with_the_cause(tmp_path, arguments, cause):
    assert cause in refusal("reproduce", *arguments, "--dataset", "table", "--data", flows(tmp_path / "flows.csv"))
