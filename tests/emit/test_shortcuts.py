"""The in-line forms of library members keep the members' rare cases."""

import pytest

from osyflow.emit.shortcuts import FORMS
from osyflow.library import declare

CAUGHT = """
string F() {
  string none = null; var table = new Dictionary<string, int> { ["a"] = 1 };
  var list = new List<int>(); var array = new int[1]; int[] absent = null;
  try { return $"{(EXPRESSION)}"; } catch (Exception e) { return e.GetType().Name; }
}"""
CASES = {
    '"AbC".ToLower() + "AbC".ToUpper()': "abcABC",
    '"Straße".ToUpper()': "STRAßE",
    "none.ToLower()": "NullReferenceException",
    "string.Join('|', \" a  b\".Split(' '))": "|a||b",
    'string.Join(\'|\', "a b".Split(""))': "a b",
    "string.Join('|', \"a b,c\".Split(' ', ','))": "a|b|c",
    "none.Split(' ').Length": "NullReferenceException",
    'table.GetValueOrDefault("a") + table.GetValueOrDefault("b") + table.GetValueOrDefault("c", 10)': "11",
    "table.GetValueOrDefault(none)": "ArgumentNullException",
    "list[0] = 1": "ArgumentOutOfRangeException",
    "array[1] = 1": "IndexOutOfRangeException",
    "absent[0] = 1": "NullReferenceException",
}


@pytest.mark.parametrize("expression", CASES)
def test_the_answer_is_the_members_own(program_of, expression):
    assert program_of(CAUGHT.replace("EXPRESSION", expression)).functions["F"][0].code() == CASES[expression]


@pytest.mark.parametrize("key", FORMS)
def test_each_form_is_of_a_member(key):
    assert callable(declare.load(key))
