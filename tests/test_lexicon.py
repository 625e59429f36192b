from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import small

import gpusom
from gpusom.agents.lexicon.lexicon import Lexicon
from gpusom.agents.lexicon.rows import add, count_at, count_of, of_run, row_of, size, total, totals_of
from gpusom.kernels.compiler.state import Array
from gpusom.kernels.engine import choose_engine

CPU = torch.device("cpu")
WORDS = 10


class Change(NamedTuple):
    rows: Any
    node: int
    word: int
    amount: int


def apply(change, run):
    rows = of_run(change.rows, run, run)
    add(rows, row_of(rows, 0, change.node), change.word, change.amount)


class Reading(NamedTuple):
    rows: Any
    heads: Any  # [node, 2]: size and total
    counts: Any  # [node, place]
    totals: Any  # [word]


def read_second_run(reading, lane):
    rows = of_run(reading.rows, 1, 1)
    for node in range(2):
        row = row_of(rows, 0, node)
        reading.heads[node, 0] = size(rows, row)
        reading.heads[node, 1] = total(rows, row)
        for place in range(max(1, size(rows, row))):
            reading.counts[node, place] = count_at(rows, row, place)
    for word in range(WORDS):
        reading.totals[word] = count_of(rows, totals_of(rows, 0), word)


@pytest.mark.parametrize("engine", ["numba", "torch", "python"])
@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, WORDS - 1), st.integers(-4, 4)), max_size=60))
def test_rows_behave_like_counters(engine, changes):
    lexicon = Lexicon(2, 1, 2, CPU, totals=True)
    model = Counter()
    runner = choose_engine("cpu", engine)
    for node, word, amount in changes:
        lexicon.prepare(4, 0, 10, 0, 1000)
        runner.launch(apply, Change(lexicon.rows(True, True), node, word, amount), 2)
        model[node, word] = max(0, model[node, word] + amount)
    lexicon.check()
    assert lexicon.entries().tolist() == [[run, 0, *key, n] for run in (0, 1) for key, n in sorted((+model).items())]
    heads, counts, totals = (torch.zeros(shape, dtype=torch.int64) for shape in ((2, 2), (2, WORDS), WORDS))
    outputs = (Array(tensor, open=True) for tensor in (heads, counts, totals))
    runner.launch(read_second_run, Reading(lexicon.rows(True, False), *outputs), 1)
    for node in (0, 1):
        expected = sorted((n for (at, _), n in (+model).items() if at == node), reverse=True)
        assert heads[node].tolist() == [len(expected), sum(expected)]
        assert counts[node].tolist() == expected + [0] * (WORDS - len(expected))
    assert totals.tolist() == [model[0, word] + model[1, word] for word in range(WORDS)]


def test_a_full_pool_is_flagged_and_not_overrun():
    lexicon = Lexicon(2, 1, 2, CPU)
    with pytest.raises(gpusom.GpusomError, match="stores"):
        choose_engine("cpu").launch(apply, Change(lexicon.rows(False, True), 0, 5, 1), 2)
    assert not stored(lexicon).any()


def stored(lexicon):
    return lexicon.rows(False, False).entries.tensor


@pytest.mark.parametrize(("count", "dtype"), [(2**31 - 1002, torch.int32), (2**31 - 1000, torch.int64)])
def test_numbers_widen_only_when_a_count_could_wrap(count, dtype):
    lexicon = Lexicon(1, 1, 1, CPU)
    lexicon.fill(torch.tensor([[0, 0, 0, 5, count]]))
    lexicon.prepare(4, 0, 10, 2**40, 1000)
    assert stored(lexicon).dtype == dtype
    lexicon.prepare(4, 0, 10, 2**40 + 1000, 2000)
    assert stored(lexicon).dtype == torch.int64 and lexicon.entries().tolist() == [[0, 0, 0, 5, count]]


def test_count_matrices_have_a_column_per_word_of_the_run():
    lexicon = Lexicon(2, 2, 2, CPU)
    lexicon.fill(torch.tensor([[0, 1, 1, 900, 2], [0, 0, 1, 40, 3], [1, 0, 0, 7, 1], [0, 1, 1, 900, 3]]))
    assert lexicon.words().tolist() == [[40, 900], [7, -1]]
    assert lexicon.counts().tolist() == [[[[0, 0], [3, 0]], [[0, 0], [0, 5]]], [[[1, 0], [0, 0]], [[0, 0], [0, 0]]]]
    assert Lexicon(2, 2, 2, CPU).counts().shape == (2, 2, 2, 0)


def test_no_two_words_share_a_spelling():
    spellings = [gpusom.spell(word) for word in range(530_000)]
    assert len(set(spellings)) == len(spellings)
    assert {len(spelling) for spelling in spellings[:518_400]} == {4, 6}
    assert len(spellings[-1]) == 8


ROWS = [[0, 1, 1, 900, 2], [1, 0, 0, 7, 1]]


@pytest.mark.parametrize(
    "table",
    [
        ROWS,
        np.array(ROWS, np.uint16),
        np.array(ROWS[::-1], float)[::-1],
        torch.tensor(ROWS, dtype=torch.int32),
        pd.DataFrame(ROWS),
        pd.DataFrame(ROWS, columns=["run", "agent", "node", "word", "count"]).iloc[:, ::-1].assign(note="x"),
    ],
)
def test_fill_takes_any_table_of_whole_numbers(table):
    lexicon = Lexicon(2, 2, 2, CPU)
    lexicon.fill(table)
    assert lexicon.entries().tolist() == ROWS


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (torch.tensor(ROWS)[:, :4], r"five columns.*shape \(2, 4\)"),
        (torch.tensor(ROWS[0]), r"shape \(5,\)"),
        (torch.tensor([ROWS]), r"shape \(1, 2, 5\)"),
        ([[0, 0, 0, 1, 1], [0, 0]], "five columns"),
        ([[0, 0, 0, "red", 1]], "whole numbers"),
        ([[0, 0, 0, 10**30, 1]], "whole numbers"),
        (None, "NoneType"),
        (np.ones((1, 5), bool), "bool"),
        ([[0, 0, 0, 1, 1.5]], "not with 1.5"),
        ([[0, 0, 0, float("nan"), 1]], "not with nan"),
        ([[0, 2, 0, 1, 1]], "agent must be from 0 to 1, not 2"),
        ([[0, 0, 0, -1, 1]], "word must be from 0"),
        ([[0, 0, 0, 1, 0]], "count must be from 1"),
    ],
)
def test_fill_refuses_anything_else_and_keeps_the_words(table, message):
    lexicon = Lexicon(2, 2, 2, CPU)
    lexicon.fill(ROWS)
    with pytest.raises(gpusom.GpusomError, match=message):
        lexicon.fill(table)
    assert lexicon.entries().tolist() == ROWS


def test_spell_keeps_the_shape_of_many_words():
    expected = [[gpusom.spell(3), ""], [gpusom.spell(0), gpusom.spell(900)]]
    for words in (torch.tensor([[3, -1], [0, 900]]), np.array([[3, -1], [0, 900]]), [[3, -1], [0, 900]]):
        assert gpusom.spell(words) == expected
    assert gpusom.spell(torch.tensor(3)) == gpusom.spell(np.int32(3)) == expected[0][0]
    for word in ("red", 1.5, float("nan"), None):
        with pytest.raises(gpusom.GpusomError, match="word's number"):
            gpusom.spell(word)


def coining():
    """Hearers never hear the word that is said, so each game stores a word with a new number."""
    return gpusom.Simulation(small({"repetitions": 2, "game.transmission_noise": 1}))


@pytest.mark.parametrize("word", [3, 25, 2**40])
@pytest.mark.parametrize("played", [0, 10])
def test_a_coined_word_is_new_after_any_fill_and_across_saving(word, played, tmp_path):
    simulation = coining().advance(played)
    simulation.lexicon.fill([[1, 0, 0, word, 1]])
    simulation.save(tmp_path / "filled")
    simulation.advance(15).save(tmp_path / "later")
    first = max(played, word + 1)
    expected = [list(range(played, played + 30)), [word, *range(first, first + 30)]]
    loaded = [gpusom.Simulation.load(tmp_path / name, "cpu") for name in ("filled", "later")]
    for each in (simulation, *loaded):
        words = each.advance(played + 30 - each.played).lexicon.words()
        assert [run[run >= 0].tolist() for run in words] == expected


def test_filling_in_a_runs_own_words_changes_nothing():
    simulation = coining().advance(20)
    simulation.lexicon.fill(simulation.lexicon.as_stored())
    assert torch.equal(simulation.advance(20).lexicon.entries(), coining().advance(40).lexicon.entries())
