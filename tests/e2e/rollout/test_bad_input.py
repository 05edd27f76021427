"""A broken map or recording gives file, line and cause, exit 2, and leaves the map untouched."""

from pathlib import Path

import pytest

from e2e.rollout.road import shapegate
from launcher.ports import HOST, free_port

# As the first version wrote it. Every later one must read it.
RECORDING = Path(__file__).with_name("recording-v1.json").read_text()
MAP = "version: 1\npatterns:\n  by-id:\n    mongodb: { find: shop.users, filter: { _id: <any> } }\n"


@pytest.fixture(autouse=True)
def files(road):
    road.map.write_text(MAP)
    road.recording.write_text(RECORDING)


def assert_refused(road, place, cause):
    before = road.map.read_bytes()
    for command in ("learn", "check", "report"):
        error = road.run(command, status=2).stderr
        assert place in error
        assert cause in error
    assert road.map.read_bytes() == before
    assert {file.name for file in road.map.parent.iterdir()} <= {"map.yaml", "shapes.json"}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (MAP.replace("<any>", "<strng>"), 4, "did you mean `string`"),
        (MAP.replace("patterns", "paterns"), 2, "did you mean `patterns`"),
        (MAP.replace("version: 1", "version: 2"), 1, "version 1"),
        (MAP + "    allow: [scan]\n", 5, "needs a `reason`"),
        (MAP + "  by-id:\n    mongodb: { insert: shop.users }\n", 5, "duplicate"),
        (MAP + "    expires: 01/02/2030\n", 5, "not a date"),
        (MAP + "thresholds: { fan-out: many }\n", 5, "whole number"),
        (MAP.replace("} }", "}"), 4, "{"),
    ],
)
def test_a_broken_map(road, text, line, cause):
    road.map.write_text(text)
    assert_refused(road, f"map.yaml:{line}:", cause)
    annotation = road.run("check", "--format", "github", status=2).stdout
    assert annotation.startswith(f"::error file={road.map},line={line},")


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "not a whole recording"),
        (MAP, 1, "not a whole recording"),
        (RECORDING[: RECORDING.index("\n") + 50], 2, "EOF"),
        (RECORDING.replace('"allowed":', '"allowed":-1', 1), 2, "invalid value"),
        (RECORDING.replace('"version":1', '"version":2'), 1, "version 1"),
        ('{"version": 2, "shapes": {}}', 1, "version 1"),
    ],
    ids=["empty", "a map", "cut off", "a bad count", "later", "later and different"],
)
def test_a_broken_recording(road, text, line, cause):
    road.recording.write_text(text)
    assert_refused(road, f"shapes.json:{line}:", cause)


def test_letter_case_and_quoted_numbers_do_not_matter(road):
    road.map.write_text('version: "1"\nrules: { unmapped: WARN, scan: Off, Allow-Filtering: OFF }')
    assert ("warning", "unmapped") in road.findings()


def test_a_source_that_is_not_there(road):
    road.recording.unlink()
    assert_refused(road, "shapes.json", "No such file")
    road.recording = f"http://{HOST}:{free_port()}"
    assert_refused(road, road.recording, "refused")


@pytest.mark.parametrize("text", [b'{"version": 1, "patterns": {}}', b"# Old Mac\rversion: 1\r"])
def test_a_map_that_cannot_be_appended_to(road, text):
    road.map.write_bytes(text)
    assert "lines of its own" in road.run("learn", status=2).stderr
    assert road.map.read_bytes() == text


def test_a_recording_of_the_first_version_opens_however_it_was_saved(road):
    expected = shapegate("report", "--from", road.recording).stdout
    assert all(engine in expected for engine in ("mongodb", "cql", "dynamodb"))
    road.recording.write_bytes(("\ufeff" + RECORDING.replace("\n", "\r\n\r\n")).encode())
    assert shapegate("report", "--from", road.recording).stdout == expected
    road.learn("--accept-existing")
    road.run("check")
