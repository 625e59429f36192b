"""Tables, lexicons and pictures as people save them."""

import bz2
import gzip
import pickle
import struct
import unicodedata
import zlib

import numpy as np
import pandas as pd
import pytest
import torch
from support import assert_same_tables, small

import gpusom
from gpusom import GpusomError, som_pak
from gpusom.agents.population.start import given_of
from gpusom.io import held_data
from gpusom.io.spreadsheets.columns import numbers
from gpusom.io.spreadsheets.tables import read_table
from gpusom.io.spreadsheets.text import read_text
from gpusom.settings import Experiment, Game, Map, Population, Stimuli
from gpusom.stimuli import colours, stimulus_set_of

VALUES = np.random.default_rng(1).uniform(1, 9, (12, 3)).round(2)
RGB = np.random.default_rng(2).integers(0, 256, (12, 3))
NAMES = ["Grün", "rosé", "dark red"] * 4
COLOURS = pd.DataFrame(RGB, columns=["r", "g", "b"]).assign(label=NAMES)


@pytest.fixture
def save(tmp_path):
    def saved(content, name="a.txt"):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}{name}"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return saved


def lines(form, rows=VALUES):
    """`form` can hold the cells {0}, {1} and {2}, and the row's number {n} and {label}."""
    return "".join(form.format(*row, n=k + 1, label=NAMES[k]) + "\n" for k, row in enumerate(rows))


def read(path, **settings):
    return stimulus_set_of(Stimuli(kind="table", path=path, **settings))


def assert_same(one, other):
    assert torch.equal(one.table, other.table) and torch.equal(one.labels, other.labels)
    assert (one.space, one.names) == (other.space, other.names)


@pytest.mark.parametrize(
    ("settings", "features"),
    [({"label": 3}, ["0", "1", "2"]), ({"columns": [1, 2]}, ["1", "2"]), ({"frequency": 3}, ["0", "1", "2"])],
)
@pytest.mark.parametrize("before", ["", "# four columns of data\n"])
def test_numbers_name_the_columns_of_a_table_without_a_header(save, settings, features, before):
    rows = "4.61,8.55,1.3,3\n4.2,1,2,1\n" + lines("{0},{1},{2},2")
    for text in (rows, rows.partition("\n")[2] + rows.partition("\n")[0]):
        stimulus_set = read(save(before + text), **settings)
        assert stimulus_set.features == features
        assert (stimulus_set.rows if stimulus_set.copies is None else len(stimulus_set.copies) - 1) == 14


def test_a_series_that_starts_at_0_and_1_has_no_header(save):
    assert read(save("0,1\n" + lines("{n},{0}"))).rows == 13


def test_wavelengths_name_columns_too(save):
    assert read(save("400,410,420\n" + lines("{0},{1},{2}")), columns=[400, 420]).rows == 12
    assert read(save("id,400.5,410.5,420.5\n" + lines("{n},{0},{1},{2}"))).features == ["400.5", "410.5", "420.5"]


@pytest.mark.parametrize(
    "text",
    [
        lines("{0:<7} {1:<7} {2:<7}"),
        lines("{0:>8}{1:>8}{2:>8}"),
        lines("{0} {1} {2} "),
        lines("{0} {1} {2}").replace("\n", " \n", 1),
        lines("{0}\t\t{1}\t{2}"),
        lines("{0}\t{1}\t{2}").replace("\t", "\t\t", 1),
        lines("{0}\t{1}\t{2}")[::-1].replace("\t", "\t\t", 1)[::-1],
        lines("{0}\t{1}\t{2}").replace("\t", "  ", 3),
        lines("{0}\t{1} {2}"),
        lines("{0},\t{1},\t{2}"),
        lines("{0}, {1}, {2} "),
        lines('"{0}", "{1}", "{2}"'),
        lines("{0},{1},{2}").replace("\n", ",\n", 3),
        lines("{0} {1} {2}").replace(".", ","),
        lines("{0},{1},{2} # checked"),
        lines("{0};{1};{2}").replace(".", ","),
        lines("{0} {1} {2}").replace("\n", "\n# more, and more\n#again\n", 4),
        "My three lengths in all\n\n" + lines("{0} {1} {2}"),
        "% by hand\n" * 300 + lines("{0} {1} {2}"),
    ],
)
def test_layout_changes_no_number(save, text):
    path = save(text)
    assert numbers(read_table(path), path).tolist() == VALUES.tolist()


def test_a_blank_between_tabs_is_a_missing_value(save):
    path = save("a\tb\tc\n1\t\t3\n4\t5\t6\n7\t8\n")
    np.testing.assert_array_equal(numbers(read_table(path), path), [[1, np.nan, 3], [4, 5, 6], [7, 8, np.nan]])


@pytest.mark.parametrize(
    "text",
    [
        "# r,g,b,label\n" + lines("{0},{1},{2},{label}", RGB),
        "#r,g,b,label\n" + lines("{0},{1},{2},{label}", RGB),
        "# from a survey\n# r g b label\n" + lines("{0},{1},{2},{label}", RGB),
        "# a b c d\nr,g,b,label\n" + lines("{0},{1},{2},{label}", RGB),
        '"r" "g" "b" "label"\n' + lines('"{n}" {0} {1} {2} "{label}"', RGB),
        "r\tg\tb\tlabel\n" + lines("chip{n}\t{0}\t{1}\t{2}\t{label}", RGB),
        "b,g,r,label\n" + lines("{n},{2},{1},{0},{label}", RGB),
        "r,g,b,,label\n" + lines("{0},{1},{2},x,{label}", RGB),
        "r,g,b,label\n" + lines("{0},{1},{2},{label},", RGB),
        "r,g,b,label\n" + lines("{0},{1},{2},{label}", RGB).replace("\n", "\nr,g,b,label\n", 1),
        "r,g,b,label,note\n" + lines("{0},{1},{2},{label},x;y", RGB),
        "label,r,g,b\n" + lines("{label},{0},{1},{2}", RGB) + "Total,{},{},{}\n".format(*RGB.sum(0)),
        "```csv\nr,g,b,label\n" + lines("{0},{1},{2},{label}", RGB) + "```\n",
        "colour,label\n" + lines("#{0:02x}{1:02x}{2:02x},{label}", RGB),
        "hex,count,label\n" + lines("#{0:02x}{1:02x}{2:02x},{0},{label}", RGB),
        "label;hex\n" + lines("{label};#{0:02X}{1:02X}{2:02X}FF", RGB),
        "r,g,b,label\n" + lines("{0},{1},{2},{label}", RGB).replace("Grün", "Gru\u0308n", 2),
        "r,g,b,label\n" + lines("{0},{1},{2},{label}", RGB).replace("rosé", "rosé\u00a0", 2),
        "r,g,b,label\n" + lines("{0},{1},{2},{label}", RGB).replace("dark red", "dark\u00a0red", 2),
    ],
)
def test_colours_and_their_labels_in_any_form(save, text):
    found = read(save(text))
    assert_same(found, read(save(COLOURS.to_csv(index=False))))
    assert found.space == "rgb" and found.names == sorted(set(NAMES))


def test_a_bare_column_of_codes_and_a_commented_header(save):
    clean = read(save("r,g,b\n" + lines("{0},{1},{2}", RGB)))
    assert_same(read(save(lines("#{0:02x}{1:02x}{2:02x}", RGB))), clean)
    assert_same(read(save("hex\n" + lines("#{0:02x}{1:02x}{2:02x}", RGB))), clean)
    assert_same(read(save("# r,g,b\n" + lines("{0},{1},{2}", RGB))), clean)
    assert read(save("#f80\n" * 8)).table[0].tolist() == pytest.approx([1, 8 / 15, 0])


@pytest.mark.parametrize(("header", "space"), [("L,a,b", "lab"), ("L*,a*,b*", "lab"), ("L,a,b", "oklab")])
def test_lab_columns_are_colours(save, header, space):
    path = save(f"{header}\n" + lines("{0},{1},{2}", colours.from_rgb(RGB / 255, space)))
    rgb = save("r,g,b\n" + lines("{0},{1},{2}", RGB))
    assert read(path).space == space
    torch.testing.assert_close(read(path).table, read(rgb, space=space).table, atol=1e-3, rtol=0)
    torch.testing.assert_close(read(path, space="rgb").table, read(rgb).table, atol=5e-3, rtol=0)


@pytest.mark.parametrize(("suffix", "pack"), [(".gz", gzip.compress), (".bz2", bz2.compress)])
def test_packed_files(save, suffix, pack):
    text = COLOURS.to_csv(index=False)
    assert_same(read(save(pack(text.encode("cp1252")), "a.csv" + suffix)), read(save(text)))
    with pytest.raises(GpusomError, match="cannot read"):
        read(save(pack(text.encode())[:-30], "a.csv" + suffix))


def test_a_packed_file_past_the_limit_is_refused(save, monkeypatch):
    monkeypatch.setattr("gpusom.io.spreadsheets.text.MOST_BYTES", 20_000_000)
    with pytest.raises(GpusomError, match="more than"):
        read_text(save(gzip.compress(b"1,2\n" * 250_000) * 40, "a.gz"))


def test_a_sheet_of_notes_is_not_the_table(tmp_path, save):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"Read me": ["Chips of 2020"]}).to_excel(book, sheet_name="Notes", index=False)
        COLOURS.to_excel(book, sheet_name="Chips")
    assert_same(read(tmp_path / "a.xlsx"), read(save(COLOURS.to_csv())))


def test_a_som_pak_file_is_a_table(save):
    path = save("# made up\n3\n" + lines("{0} {1} {2} {label}") + "1 x 2\n", "a.dat")
    clean = save("a,b,c,label\n" + lines("{0},{1},{2},{label}"))
    assert_same(read(path, missing="drop"), read(clean))
    assert read(save("3 hexa 4 3 bubble\n" + lines("{0} {1} {2}"), "a.cod")).table.shape == (12, 3)
    assert read(save("3\n" + lines("{0} {1} {2}") + "1 2 3 odd\n")).names == ["odd", "unlabelled"]
    assert read(save("1\n" + lines("{0}"))).rows == 13


@pytest.mark.parametrize("text", ["°,1\nx,1\n", "赤,×\n", "½,1\n", "Zoë €5\n"])
def test_text_is_decoded_as_it_was_written(save, text):
    for encoding in ["utf-8", "utf-8-sig", "utf-16", "utf-32", *["cp1252"] * ("赤" not in text)]:
        assert read_text(save(text.encode(encoding))) == text
    assert som_pak.read_dat(save(f"1\n2 {text.split()[0]}".encode("utf-16")))[1] == [text.split()[0]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("4.6x,8.5,1.3\n" + lines("{0},{1},{2}"), "a header, or data"),
        ("5%,8,1\n" + lines("{0},{1},{2}"), "'5%'"),
        ("r,g\n" + lines("{0},{1},{2}"), "2 names, over 3 columns"),
        ("sepal length  petal  label\n" + lines("{0} {1} x"), "4 names, over 3 columns"),
        ("size\n" + lines("{0}").replace(".", ","), "1 names, over 2 columns"),
        ("a b c\n" + lines("{0} {1} {2}") + "1 2\n", "'1 2' has 2 cells"),
        ("a,label\n" + lines("{0},x") + '1,"y\n2,z\n', "never closed"),
        ("L,a,b\n" + lines("{0},{1},{2}", RGB), "L lies from 0 to 100"),
        ("one,two\n" + "#ff0000,#00ff00\n" * 9, r"stimuli\.columns picks one"),
        ("one\n" + "#ff0000\n" * 9 + "red\n", "'red' in column 'one', row 10"),
        pytest.param("1," * 50_001, "50,000 are read", id="wide"),
        ("a,b\n1,2\n".encode("utf-16-le"), "is not text"),
    ],
)
def test_what_is_ambiguous_is_named(save, text, cause):
    with pytest.raises(GpusomError, match=cause):
        read(save(text))


def test_a_frames_names_are_one_in_any_spelling():
    odd = COLOURS.assign(label=[unicodedata.normalize("NFD", name) + "\u00a0" for name in NAMES[:6]] + NAMES[6:])
    assert_same(*(stimulus_set_of(Experiment(stimuli=table).stimuli) for table in (odd, COLOURS)))
    mixed = Experiment(stimuli=COLOURS.assign(label=[1, "1.0", "two"] * 4)).stimuli
    assert stimulus_set_of(mixed).names == ["1", "two"] and held_data.held(mixed.path).to_parquet()


WORDS = pd.DataFrame({"agent": [0, 2, 1], "word": ["rosé", "NA", "rosé"], "r": [255, 0, 0], "g": 51, "b": 0})


@pytest.mark.parametrize(
    "table",
    [
        WORDS.assign(note="heard twice", year=2020),
        WORDS[["b", "word", "g", "agent", "r"]].assign(word=["rose\u0301", "NA", "rosé\u00a0"]),
        WORDS[["agent", "word"]].assign(colour=["#ff3300", "#030", "#003300"]),
    ],
)
def test_a_lexicon_with_further_columns_or_as_a_frame(save, table):
    for source in (save(table.to_csv()), table):
        given = given_of(small({"population.lexicon": source}))
        assert (given.agent.tolist(), given.word.tolist(), given.spellings) == ([0, 2, 1], [1, 0, 1], ["NA", "rosé"])
        torch.testing.assert_close(given.stimulus[0], torch.tensor([[1, 0.2, 0], [0, 0.2, 0], [0, 0.2, 0]]))


@pytest.mark.slow
def test_a_lexicon_from_a_frame_is_stored_with_its_result(tmp_path, monkeypatch):
    result = gpusom.run(small({"population.lexicon": WORDS, "games": 1}), out=tmp_path / "a")
    assert "rosé" in set(result.maps["word"])
    monkeypatch.setattr(held_data, "_held", {})
    assert_same_tables(gpusom.run(gpusom.load(tmp_path / "a").plan.base, out=tmp_path / "b"), result)


def test_a_pickled_experiment_carries_its_tables(monkeypatch):
    experiment = Experiment(stimuli=COLOURS, population={"lexicon": WORDS})
    packed = pickle.dumps(experiment)
    monkeypatch.setattr(held_data, "_held", {})
    assert pickle.loads(packed) == experiment
    pd.testing.assert_frame_equal(held_data.held(experiment.population.lexicon), WORDS)


def test_groups_of_settings_can_be_dictionaries():
    expected = Experiment().replace({"population.size": 4, "map": "gtm", "game.own.bonus": 2})
    assert Experiment(population={"size": 4}, map="gtm", game={"own": {"bonus": 2}}) == expected
    assert Experiment(map=Map("gtm"), game=Game(own={"bonus": 2})).replace({"population": Population(4)}) == expected


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Experiment(population=4), "population must be a dictionary of settings such as 'size', not 4"),
        (lambda: Experiment(population={"sise": 4}), "population.sise is not a setting: did you mean size"),
        (lambda: Experiment(channels=Map()), "channels must be a dictionary"),
        (lambda: Experiment().replace("games=5"), "must be a dictionary"),
        (lambda: Experiment(games=WORDS), "not this DataFrame$"),
        (lambda: Experiment(stimuli=np.zeros((2, 2, 2))), "stimuli must be a table"),
    ],
)
def test_other_things_are_told_what_is_expected(make, cause):
    with pytest.raises(GpusomError, match=cause):
        make()


@pytest.mark.parametrize("channels", [1, 3])
def test_a_transparent_value_in_a_16_bit_png(save, channels):
    def chunk(kind, content):
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    pixels = np.repeat([0x1234, 0x3434] * 10, channels).astype(">u2")
    chunks = {
        b"IHDR": struct.pack(">IIBBBBB", 20, 1, 16, channels - 1, 0, 0, 0),
        b"tRNS": b"\x12\x34" * channels,
        b"IDAT": zlib.compress(b"\0" + pixels.tobytes()),
        b"IEND": b"",
    }
    path = save(b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in chunks.items()), "a.png")
    torch.testing.assert_close(stimulus_set_of(Stimuli(kind="image", path=path)).table, torch.full((10, 3), 0x34 / 255))
