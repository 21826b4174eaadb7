"""headrace eval, and its functions beside Python's own implementations."""

import base64
import hashlib
import html.entities
import json
import os
import re
import urllib.parse
import uuid

import pytest

TEXT = 'a/b c+d&"é😀\t<x>,\\'


def value(headrace, expression, **attributes):
    options = [part for pair in attributes.items() for part in ("-a", "=".join(pair))]
    return headrace.command("eval", expression, *options).stdout.removesuffix("\n")


def test_prints_the_value_and_a_newline(headrace):
    result = headrace.command("eval", "${a:toUpper()}|${b}|", "-a", "a=x=y", "--attribute", "b=")
    assert (result.stdout, result.stderr) == ("X=Y||\n", "")
    assert headrace.command("eval", "").stdout == "\n"
    assert headrace.command("eval", "--", "-${a}").stdout == "-\n"


def test_the_last_of_a_repeated_attribute_wins(headrace):
    expression = "${allMatchingAttributes('.*'):join('+')}"
    result = headrace.command("eval", "-a", "b=1", "-a", "a=2", "-a", "b=3", expression)
    assert result.stdout == "2+3\n"


def test_bytes_come_out_unchanged(headrace):
    result = headrace.command("eval", "${a:base64Decode()}", "-a", "a=AP8K", text=False)
    assert result.stdout == b"\x00\xff\n\n"


def test_the_environment_is_out_of_reach(headrace):
    expression = "${SECRET}${a:evaluateELString()}${allMatchingAttributes('S.*'):join('')}"
    environment = {**os.environ, "SECRET": "hidden"}
    result = headrace.command("eval", expression, "-a", "a=${SECRET}", env=environment)
    assert result.stdout == "\n"


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("é${a:toUper()}", "column 6 of the expression: unknown function 'toUper'"),
        ("${a:plus(1):divide(${zero}):plus(2)}", "column 13 of the expression: divide: the div"),
        ("x\n${a:find(${open})}", "line 2, column 5 of the expression: regular expression '('"),
        ("${a:append('${a:mod(${zero})}')}", "column 12 of the expression: mod: the divisor"),
        ("${bad:evaluateELString()}", "column 7 of the expression: in the text given to"),
    ],
)
def test_an_error_names_its_column_and_cause(headrace, expression, message):
    options = ["-a", "a=1", "-a", "zero=0", "-a", "open=(", "-a", "bad=${a:"]
    result = headrace.command("eval", expression, *options, expect=1)
    assert result.stdout == ""
    assert message in result.stderr


@pytest.mark.parametrize(
    "arguments", [[], ["a", "b"], ["a", "-a"], ["a", "-a", "key"], ["a", "-a", "=v"], ["a", "-x"]]
)
def test_usage_errors_exit_2(headrace, arguments):
    result = headrace.command("eval", *arguments, expect=2)
    assert result.stdout == ""
    assert "headrace eval --help" in result.stderr


def test_hashes_agree_with_python(headrace):
    names = {"MD5": "md5", "SHA-1": "sha1", "SHA-512/224": "sha512_224"}
    names["SHA-512/256"] = "sha512_256"
    for bits in (224, 256, 384, 512):
        names |= {f"SHA-{bits}": f"sha{bits}", f"SHA3-{bits}": f"sha3_{bits}"}
    hashes = value(headrace, " ".join(f"${{a:hash('{name}')}}" for name in names), a=TEXT)
    assert hashes.split() == [hashlib.new(n, TEXT.encode()).hexdigest() for n in names.values()]
    space = uuid.NAMESPACE_URL
    ids = value(headrace, "${a:UUID3(${s})} ${a:UUID5(${s})}", a=TEXT, s=str(space))
    assert ids == f"{uuid.uuid3(space, TEXT)} {uuid.uuid5(space, TEXT)}"
    assert uuid.UUID(value(headrace, "${UUID()}")).version == 4


def test_encodings_agree_with_python(headrace):
    assert value(headrace, "${a:urlEncode()}", a=TEXT) == urllib.parse.quote_plus(TEXT)
    assert base64.b64decode(value(headrace, "${a:base64Encode()}", a=TEXT)).decode() == TEXT
    assert json.loads(value(headrace, '"${a:escapeJson()}"', a=TEXT)) == TEXT
    assert value(headrace, "${a:jsonPath('$.k')}", a=json.dumps({"k": TEXT})) == TEXT
    put = value(headrace, "${o:jsonPathPut('$', ${a}, ${a})}", o="{}", a=TEXT)
    assert json.loads(put) == {TEXT: TEXT}
    characters = "".join(map(chr, html.entities.codepoint2name))
    entities = "".join(f"&{name};" for name in html.entities.codepoint2name.values())
    assert value(headrace, "${a:escapeHtml4()}", a=characters) == entities
    assert value(headrace, "${a:unescapeHtml4()}", a=entities) == characters


def test_a_flow_gives_each_flow_file_its_own_values(headrace):
    definition = """
flows:
  f:
    make:
      type: GenerateFlowFile
      count: 3
      attributes: {n1: "${sequence}", n2: x, id: "${UUID()}"}
      text: "${allMatchingAttributes('n.'):join('-')} ${id}"
    show: {type: LogAttribute, from: make, content: 1 KiB}
"""
    texts = re.findall(r'content: "(\S+) (\S+)"', headrace.run_once(definition).stderr)
    assert [joined for joined, _ in texts] == ["0-x", "1-x", "2-x"]
    assert len({uuid.UUID(name) for _, name in texts}) == 3
