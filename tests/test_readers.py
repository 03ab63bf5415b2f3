"""A study's part of the review: blinded readers, their adjudicator, and matching by hand."""

import contextlib
import re

import httpx
import pytest
from playwright.sync_api import expect

from browsing import at, chromium, drag, review_server, tabs
from commands import served
from outputs import column, rows
from polypmeter.deciding.readings import Reading, ReadPolyp
from polypmeter.errors import PolypmeterError
from polypmeter.store.review_log import Reader
from polypmeter.study.matching import NOT_ON_VIDEO
from polypmeter.web.review.responses import handle
from staged import film, stage
from studying import intervals, pairs, statistics, studied, table

WARD = f"recordings/{handle('ward')}"
ANNA, BEN = Reader("Anna"), Reader("Ben")
REPORTED = "recording,size_mm,histology,location\nward,12,TA,sigmoid\nward,3,HP,rectum\nother,7,TA,"


class Client:
    def __init__(self, http):
        self.http = http

    def get(self, path=WARD):
        return self.http.get(path).raise_for_status().json()

    def listed(self, count):
        return {one["name"]: one[count] for one in self.get("batch")["recordings"]}

    def act(self, action, polyp=None, may_fail=False, **fields):
        shown = self.get()
        fields |= {"polyp": shown["polyps"][polyp - 1]["id"]} if polyp else {}
        fields |= {"other": shown["polyps"][fields["other"] - 1]["id"]} if "other" in fields else {}
        fields = {"action": action, "revision": shown["revision"], "reviewer": "R1", "is_confirmed": True} | fields
        answer = self.http.post(f"{WARD}/actions", json=fields)
        return (answer if may_fail else answer.raise_for_status()).json()

    def to_settle(self):
        return [polyp["label"] for polyp in self.get()["polyps"] if polyp.get("task")]

    def settle(self, polyp, estimate_mm):
        self.act("verdict", polyp, verdict="accepted")
        self.act("notes", polyp, notes={"estimate_mm": estimate_mm})

    def read(self, *estimates_mm):
        """None rejects."""
        for number, estimate_mm in enumerate(estimates_mm, 1):
            self.act("notes", number, notes={"estimate_mm": estimate_mm})
            self.act("verdict", number, verdict="accepted" if estimate_mm else "rejected")


@contextlib.contextmanager
def client(out, reader=None, reported=None, is_blind=None, tolerance_s=10):
    is_blind = bool(reader) if is_blind is None else is_blind
    with (
        review_server(out, reader, reported, is_blind, tolerance_s) as link,
        httpx.Client(base_url=link, trust_env=False, timeout=60) as http,
    ):
        yield Client(http)


def test_a_blinded_reader_is_told_no_size_and_nobodys_work(ward):
    with client(ward) as main, client(ward, ANNA) as anna, client(ward, BEN) as ben:
        untouched = ben.get(), ben.get("batch")
        assert re.search(r"\d mm", str(main.get()))
        main.act("notes", 1, notes={"endoscopist_mm": 17, "reviewed_histology": "TVA", "measured_mm": 18})
        main.act("verdict", 2, verdict="rejected")
        anna.read(13, None)
        assert (ben.get(), ben.get("batch")) == untouched
        assert ben.listed("left") == {"ward": 3, "other": 1}
        assert anna.listed("left") == {"ward": 1, "other": 1}
        answers = [ben.get(), ben.act("verdict", 1, verdict="accepted"), ben.act("split", 1, index=60)]
        assert not re.search(r"\d mm|Anna|TVA", str(answers))
        assert not any(polyp["undecided"] for answer in answers for polyp in answer["polyps"])
        assert (answers[1]["polyps"][0]["task"], ben.listed("tasks")["ward"]) == ("to estimate", 2)
        measured = ben.act("measure", 2, index=25, mm=10, ends=[(100, 60), (140, 60)])["polyps"][1]
        assert (measured["size"].endswith(" mm"), "models_size" in measured, measured["task"]) == (True, False, None)
        assert "cannot change the batch" in ben.http.post("queue?name=a.mp4", content=b"x").text
    assert column(ward / "polyps.csv", "review") == ["unreviewed", "rejected", "unreviewed", "unreviewed"]
    assert set(column(ward / "polyps.csv", "estimate_mm")) == {""}


def test_a_reader_goes_on_under_another_spelling_of_the_name(ward):
    with client(ward, Reader("Dr Anna")) as anna:
        anna.read(6)
    with served("review", ward, "--reader", " dr  anna", "--blind") as (_, http):
        again = Client(http)
        assert [polyp["size"] for polyp in again.get()["polyps"]] == ["6 mm", "no estimate", "no estimate"]
        assert again.act("undo")["polyps"][0]["review"] == "unreviewed"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--blind"], "needs --reader"),
        (["--reader", " "], "takes a name"),
        (["--reader", "A", "--reported", "t"], "neither"),
    ],
)
def test_wrong_calls_are_refused(cli, ward, arguments, words):
    done = cli("review", ward, "--no-browser", *arguments)
    assert (done.status, words in done.err) == (2, True)


def test_the_adjudicator_settles_differences_and_the_study_gives_the_readers_agreement(ward):
    with client(ward, ANNA) as anna, client(ward, BEN, is_blind=False) as ben:
        anna.read(8, 4, 6)
        ben.read(12, 5, None)
        assert ben.get()["polyps"][0]["readings"] == ["Anna: accepted, 8 mm"]
    found = studied(ward, None)
    assert "The readers differ on 2 polyps (ward)" in found["notes"]
    assert "Not blinded throughout: reader Ben\n" in found["notes"]
    between = statistics(found, pair=("reader Anna", "reader Ben"))
    assert (between["bias_mm"]["value"], between["bias_mm"]["polyps"]) == (-2.5, 2)
    assert (between["same_verdict"]["count"], between["same_verdict"]["polyps"]) == (2, 3)
    with client(ward) as main:
        assert main.listed("tasks") == {"ward": 2, "other": 0}
        first, second, third = main.get()["polyps"]
        assert first["readings"] == ["Anna: accepted, 8 mm", "Ben: accepted, 12 mm"]
        assert [polyp.get("task") for polyp in (first, second, third)] == ["to settle", None, "to settle"]
        assert main.act("verdict", 1, verdict="accepted")["polyps"][0]["task"] == "to settle"
        main.act("notes", 1, notes={"estimate_mm": 11})
        main.act("verdict", 3, verdict="rejected")
        assert main.listed("tasks")["ward"] == 0
    found = studied(ward, None)
    assert [row.get("consensus_mm") for row in found["matches.csv"] if row["recording"] == "ward"] == [11, 4.5]
    assert "differ" not in found["notes"]
    assert "Not blinded throughout: reader Ben, the adjudicator" in found["notes"]
    assert statistics(found, pair=("reader Anna", "reader Ben")) == between


def test_a_blinded_adjudicator_sees_the_readers_sizes_alone(ward):
    with client(ward, ANNA) as anna, client(ward) as main, client(ward, is_blind=True) as adjudicator:
        anna.read(8)
        main.act("notes", 1, notes={"endoscopist_mm": 17, "measured_mm": 18, "reported_as": "17 mm"})
        shown = adjudicator.get()
        assert re.findall(r"[\d.]+ mm", str(shown)) == ["8 mm"]
        assert not {17, 18} & set(shown["polyps"][0]["notes"].values())
        adjudicator.act("notes", 1, notes={"estimate_mm": 9})
        assert main.act("verdict", 1, verdict="accepted")["polyps"][0]["notes"]["endoscopist_mm"] == 17
    found = studied(ward, None)
    assert statistics(found, pair=("reported", "consensus"))["bias_mm"]["value"] == 8
    assert "blinded" not in found["notes"]


def consensus(out):
    found = studied(out, None)
    assert "differ" not in found["notes"]
    return [row.get("consensus_mm") for row in found["matches.csv"] if row["recording"] == "ward"]


def test_no_answer_to_a_blinded_adjudicator_holds_a_planted_value(ward, monkeypatch):
    def planted(number):
        texts = {name: f"planted {name}" for name in ("measured_by", "paris", "location", "note", "reviewed_histology")}
        sizes = {"measured_mm": 31.11, "endoscopist_mm": 32.11, "estimate_mm": 33.11, "reported_as": "planted"}
        return {
            name: value + (number if name.endswith("_mm") else f" {number}") for name, value in (texts | sizes).items()
        }

    def fail(*_):
        raise PolypmeterError("a planted error")

    with client(ward, ANNA) as anna, client(ward) as main, client(ward, is_blind=True) as blind:
        anna.read(8, 4)
        for number, index in ((1, 15), (3, 85)):
            main.act("notes", number, notes=planted(number))
            main.act("measure", number, index=index, mm=7.11 + number, ends=[(40, 20), (120, 20)])
        main.act("measure", 2, index=35, mm=21.11)
        shown, asked = blind.get(), {"is_confirmed": False, "may_fail": True}
        paths = ["batch", "warnings", "queue", *(f"{WARD}/frame?index={index}" for index in (15, 35, 85))]
        answers = [shown, *map(blind.get, paths), blind.http.get(f"{WARD}/ruler/{shown['polyps'][0]['id']}").text]
        questions = [
            blind.act("merge", 1, other=3, **asked),
            blind.act("merge", 1, other=2, **asked),
            blind.act("notes", 1, notes={"estimate_mm": 9}, before={"estimate_mm": None}, **asked),
            blind.act("measure", 1, index=15, mm=400, **asked),
        ]
        refusals = [
            blind.act("notes", 1, notes={"note": "x"}, before={"note": "y"}, **asked),
            blind.act("notes", 1, notes={"measured_mm": 9}, before={"measured_mm": 1}, **asked),
            blind.act("instrument", 1, refuses=True, **asked),
        ]
        answers += [blind.act("merge", 1, other=3), blind.act("undo"), blind.act("split", 1, index=60)]
        monkeypatch.setattr("polypmeter.web.review.responses.recording", fail)
        refusals.append(blind.http.get(WARD).json())
    assert all("question" in one for one in questions) and all("error" in one for one in refusals)
    told = re.sub(r"data:image[^']*", "", str([answers, questions, refusals]))
    assert not re.search(r"planted|\d\.11\b", told)
    assert set(re.findall(r"[\d.]+ mm", told)) == {"8 mm", "4 mm"}


def test_a_blinded_adjudicator_under_the_same_login_cannot_bring_unblinded_entries_to_light(ward):
    with client(ward) as main, client(ward, is_blind=True) as blind:
        main.act("notes", 1, notes={"estimate_mm": 33.11})
        main.act("measure", 2, index=35, mm=400)
        main.act("notes", 3, notes={"note": "planted"})
        main.act("undo")
        answers = [blind.act(action, may_fail=True) for action in ("redo", "undo")]
        answers.append(blind.act("undo", event=1, may_fail=True))
        assert all("unblinded review" in answer.get("error", "") for answer in answers)
        redrawn = {"index": 35, "polygon": [(100, 60), (150, 60), (150, 110), (100, 110)], "is_confirmed": False}
        assert "unlikely" not in blind.act("outline", 2, **redrawn).get("question", "")
        assert "unlikely" in blind.act("measure", 2, index=35, mm=499, is_confirmed=False)["question"]
        blind.act("notes", 3, notes={"estimate_mm": 6})
        assert [blind.act(action)["polyps"][2]["size"] for action in ("undo", "redo")] == ["no estimate", "6 mm"]


def test_a_dispute_over_a_verdict_or_without_an_estimate_ends_in_a_consensus(ward):
    with client(ward, ANNA) as anna, client(ward, BEN) as ben, client(ward, is_blind=True) as blind:
        anna.read(8, 4, 6)
        ben.read(None, 4)
        ben.act("verdict", 3, verdict="accepted")
        assert blind.to_settle() == ["1", "3"]
        blind.act("verdict", 1, verdict="accepted")
        assert blind.to_settle() == ["1", "3"]
        blind.settle(1, 9)
        blind.settle(3, 7)
        assert blind.to_settle() == []
        assert consensus(ward) == [9, 4, 7]
        ben.act("notes", 3, notes={"estimate_mm": 15})
        assert blind.to_settle() == ["3"]
        blind.act("verdict", 3, verdict="accepted")
        assert blind.listed("tasks")["ward"] == 0


@pytest.mark.parametrize("is_before_the_readers", [True, False])
def test_what_an_unblinded_review_decided_settles_nothing_for_a_blinded_adjudicator(ward, is_before_the_readers):
    with client(ward, ANNA) as anna, client(ward, BEN) as ben, client(ward) as main:
        steps = [lambda: main.read(20, None, 20), lambda: (anna.read(8, 4, None), ben.read(12, 4, 6))]
        for step in steps[:: 1 if is_before_the_readers else -1]:
            step()
        assert main.to_settle() == ["1", "2", "3"] * is_before_the_readers
    with client(ward, is_blind=True) as blind:
        assert (blind.to_settle(), blind.listed("tasks")["ward"]) == (["1", "2", "3"], 3)
        blind.settle(1, 10)
        blind.act("verdict", 2, verdict="accepted")
        blind.act("verdict", 3, verdict="rejected")
        assert blind.to_settle() == []
    assert consensus(ward) == [10, 4]


def test_a_readers_merge_and_split_and_the_reviews_own_merge_reach_the_adjudicator(ward):
    with client(ward, ANNA) as anna, client(ward, BEN) as ben, client(ward, is_blind=True) as blind:
        anna.read(8, 4, 4)
        ben.read(8, 4, 4)
        ben.act("merge", 2, other=3)
        anna.act("split", 1, index=60)
        assert (blind.to_settle(), [one["index"] >= 60 for one in blind.get()["readers_splits"]]) == (
            ["1", "2", "3"],
            [True],
        )
        blind.settle(1, 9)
        with client(ward) as main:
            main.act("merge", 2, other=3)
        assert blind.to_settle() == ["2"]
        blind.settle(2, 5)
        assert blind.to_settle() == []
    assert consensus(ward) == [9, 5]


def test_polyps_that_readers_added_are_accepted_or_dismissed_by_the_adjudicator(ward):
    outline = {"index": 45, "polygon": [(35, 60), (75, 60), (75, 100), (35, 100)]}
    with client(ward, ANNA) as anna, client(ward, BEN) as ben, client(ward, is_blind=True) as blind:
        for reader, estimate_mm in ((anna, 7), (ben, 8)):
            reader.act("outline", **outline)
            reader.act("notes", 4, notes={"estimate_mm": estimate_mm})
        ben.act("outline", **outline | {"index": 95})
        assert (blind.to_settle(), blind.listed("tasks")["ward"]) == (["?", "?"], 2)
        assert blind.get()["polyps"][3]["readings"] == ["Anna: accepted, 7 mm", "Ben: accepted, 8 mm"]
        assert len(blind.get(f"{WARD}/frame?index=45")["outlines"]) == 1
        blind.act("verdict", 4, verdict="accepted")
        blind.act("verdict", 5, verdict="rejected")
        assert blind.to_settle() == []
    assert consensus(ward) == [None, None, None, 7.5]
    assert float(rows(ward / "polyps.csv")[3]["reviewed_size_mm"]) > 0


def test_a_possible_polyp_that_one_reader_accepts_is_the_adjudicators_to_settle(tmp_path):
    faint = [[(range(2, 8), (100, 40, 15))], [(range(10, 16), (100, 120, 15))]]
    out = stage(tmp_path / "out", film(tmp_path / "ward.mp4", faint, 20, ()), [], possible=faint)
    with client(out, ANNA) as anna, client(out, BEN) as ben, client(out, is_blind=True) as blind:
        anna.read(4, None)
        assert (anna.listed("possible"), ben.listed("possible")) == ({"ward": 0}, {"ward": 2})
        ben.read(None, None)
        assert blind.to_settle() == ["1"]
        blind.settle(1, 5)
        assert blind.to_settle() == []
    assert consensus(out) == [5]


def test_a_reported_polyp_without_a_match_is_found_or_is_not_on_the_video(ward, tmp_path):
    text = "recording,time,size_mm\nward,1.5,5\nward,3.5,6\nward,8.5,7\nward,0:00,12\nward,5,9\nother,1,4"
    reported = table(tmp_path, text)
    with chromium() as browser, tabs(browser) as tab, review_server(ward, reported=reported, tolerance_s=0.5) as link:
        at(page := tab(link), "ward · polyp 1, unreviewed")
        expect(page.locator("#tasks")).to_contain_text("2 tasks")
        page.keyboard.press("g")
        expect(page.locator("#task")).to_contain_text("12 mm, at 0:00.0")
        expect(page.locator("#task")).to_contain_text(
            "Outside the body or without a picture, so nothing was looked for"
        )
        expect(page.locator("#canvas")).to_have_attribute("data-frame", "0")
        expect(page.locator("body")).to_have_attribute("aria-busy", "false")
        page.keyboard.press("f")
        expect(page.locator("#problem")).to_contain_text("this frame shows no polyp")
        page.keyboard.press("x")
        expect(page.locator("#tasks")).to_contain_text("1 task")
        expect(page.locator("#problem")).to_be_hidden()
        page.keyboard.press("u")
        expect(page.locator("#status")).to_contain_text("Undone")
        expect(page.locator("#where")).to_have_text("ward")  # No polyp has come under F.
        expect(page.locator("#task [data-polyp]")).to_contain_text("matched to 5 mm")
        expect(page.locator("body")).to_have_attribute("aria-busy", "false")
        page.keyboard.press("x")
        expect(page.locator("#tasks")).to_contain_text("1 task")
        page.keyboard.press("g")
        expect(page.locator("#canvas")).to_have_attribute("data-frame", "50")
        expect(page.locator("body")).to_have_attribute("aria-busy", "false")
        page.keyboard.press("i")
        drag(page, (90, 110), (120, 110), (120, 140), (90, 140))
        expect(page.locator("#tasks")).to_be_hidden()
        page.close()
    found = studied(ward, reported, tolerance_s=0.5)
    assert pairs(found) == [1, 1, 2, 3, None, 4]
    assert [row["reason"] for row in found["matches.csv"] if row.get("reason")] == [NOT_ON_VIDEO]


@pytest.mark.parametrize(
    ("said", "is_to_settle", "consensus_mm", "is_rejected"),
    [
        ([3, 4], False, 3.5, False),
        ([5, 6], True, None, False),
        ([10, 12], False, 11, False),
        ([10, 13], True, None, False),
        ([7], False, None, False),
        ([7, 7, "rejected"], True, None, False),
        ([7, "accepted"], True, None, False),
        ([7, "unreviewed"], False, None, False),
        (["merged", "merged"], True, None, False),
        (["rejected", "rejected"], False, None, True),
        (["rejected", "unreviewed"], False, None, False),
    ],
)
def test_what_counts_as_a_difference(said, is_to_settle, consensus_mm, is_rejected):
    readings = [
        Reading(reader=str(place), note="", review=review, size_mm=size_mm)
        for place, (review, size_mm) in enumerate(
            (one, None) if isinstance(one, str) else ("accepted", one) for one in said
        )
    ]
    polyp = ReadPolyp(number=1, review="unreviewed", estimate_mm=None, index=0, time_s=0, readings=readings)
    assert (polyp.is_to_settle, polyp.consensus_mm, polyp.is_rejected_by_all) == (
        is_to_settle,
        consensus_mm,
        is_rejected,
    )


def test_a_match_by_hand_is_asked_about_if_it_ends_another_or_is_far_from_the_reported_time(ward, tmp_path):
    reported = table(tmp_path, "recording,time,size_mm\nward,1.5,5\nward,,6")
    with client(ward, reported=reported, tolerance_s=0.5) as main:
        timed, timeless, none = main.get()["reported"]
        first, second, third = (polyp["id"] for polyp in main.get()["polyps"])
        assert timeless["task"]["nearest"] == [second, third, first]

        def asked(polyp, row):
            """A click on the row asks what F asks."""
            question = main.act("notes", polyp, notes={"reported_as": row["choice"]}, is_confirmed=False).get(
                "question"
            )
            found = main.act("verdict", polyp, verdict="accepted", reported_as=row["choice"], is_confirmed=False)
            assert found.get("question") == question
            return question

        assert asked(1, timeless) == "This ends the match of polyp 1, by time, to 5 mm, at 0:01.5 (line 2)."
        assert asked(3, timed) == "The report has it at 0:01.5, and polyp 3 is not in view near that time."
        assert asked(2, timeless) is None
        assert asked(3, timeless) == "That row is matched to polyp 2 already, by hand."
        assert asked(2, none) == "This ends the match of polyp 2, by hand, to 6 mm (line 3)."
        assert asked(1, timed) is None
        assert main.act("undo")["saved"]["words"] == "polyp 1 accepted, and matched to a reported polyp"


def test_a_match_by_hand_outlasts_edits_of_the_table_while_the_page_is_open(ward, tmp_path):
    reported = table(tmp_path, REPORTED)
    assert pairs(studied(ward, reported)) == [None, None, None]
    with client(ward, reported=reported) as main:
        assert main.listed("tasks") == {"ward": 5, "other": 2}
        large, _, none = (row["choice"] for row in main.get()["reported"])
        table(tmp_path, REPORTED.replace("12", "15"))
        main.act("notes", 3, notes={"reported_as": large})
        twice = main.act("notes", 1, notes={"reported_as": large})
        assert twice["polyps"][0]["unmatched"] == "two polyps were matched to one row"
        assert "nobody has accepted" in main.act("notes", 1, notes={"reported_as": none})["polyps"][1]["unmatched"]
        shown = main.act("verdict", 2, verdict="accepted")
        assert [row["state"] for row in shown["reported"]] == ["polyp 3, by hand", "polyp 2, as the only pair", ""]
        assert shown["reported"][0]["words"].startswith("15 mm")
        assert main.listed("tasks")["ward"] == 0
        table(tmp_path, REPORTED.replace("12", "large"))
        assert "shown as they were" in main.get()["warning"]
        heading, *lines = REPORTED.splitlines()
        assert pairs(studied(ward, table(tmp_path, "\n".join([heading, *reversed(lines)])))) == [None, 2, 3]
        table(tmp_path, REPORTED.replace("12,TA,sigmoid", "6,SSL,caecum"))
        shown = main.get()
        assert (shown["polyps"][2]["task"], "table changed" in shown["reported"][0]["state"]) == ("to match", True)


def test_the_study_says_what_the_model_missed_and_prints_whole(cli, ward, tmp_path):
    with client(ward, ANNA) as anna, client(ward) as main:
        anna.read(8, 4)
        main.act("outline", index=45, polygon=[(35, 60), (75, 60), (75, 100), (35, 100)])
    reported = table(tmp_path, "recording,time,size_mm,histology\nward,4.5,12,TA")
    done = cli("study", ward, "--reported", reported, "-o", tmp_path / "study")
    assert "4 found, 1 added in review" in done.out
    assert [row["polyp"] for row in rows(tmp_path / "study/matches.csv") if row["missed"] == "true"] == ["4"]
    with chromium() as browser, tabs(browser) as tab:
        page = tab((tmp_path / "study/study.html").as_uri())
        assert "polyp 4 of ward, added in review" in page.inner_text("main")
        assert page.locator("table:visible").count() < page.locator("table").count()
        page.emulate_media(media="print")
        assert page.locator("table:visible").count() == page.locator("table").count()


def test_what_is_typed_in_review_makes_a_study_without_a_table(ward):
    with client(ward) as main:
        main.act("notes", 1, notes={"endoscopist_mm": 12, "reviewed_histology": "tubular adenoma", "measured_mm": 8})
    found = studied(ward, None)
    assert (intervals(found, "reported"), intervals(found, "measured")) == ({"ward": "3 y"}, {"ward": "7-10 y"})
    first = rows(ward / "polyps.csv")[0]
    assert (first["endoscopist_mm"], first["measured_mm"], first["reviewed_histology"]) == (
        "12.0",
        "8.0",
        "tubular adenoma",
    )


def test_a_reader_and_the_adjudicator_in_the_browser(ward, tmp_path):
    with client(ward, BEN) as ben:
        ben.read(12)
    with chromium() as browser, tabs(browser) as tab:
        with review_server(ward, ANNA, is_blind=True) as link:
            at(page := tab(link), "ward · polyp 1, unreviewed")
            expect(page.locator("#role")).to_have_text("Blinded reader: Anna")
            assert not re.search(r"\d mm|Ben|Histology", page.inner_text("body"))
            page.keyboard.press("e")
            page.keyboard.type("7,5\n")
            expect(page.locator("#about")).to_contain_text("Polyp 1: 7.5 mm")
            page.keyboard.press("a")
            at(page, "ward · polyp 2, unreviewed")
            page.close()
        with review_server(ward, reported=table(tmp_path, REPORTED)) as link:
            at(page := tab(link), "ward · polyp 1, unreviewed")
            expect(page.locator("#readings")).to_contain_text("Anna: accepted, 7.5 mmBen: accepted, 12 mmTo settle")
            page.keyboard.press("e")
            page.keyboard.type("9\n")
            expect(page.locator("#readings")).not_to_contain_text("To settle")
            page.click("#study button:has-text('12 mm, sigmoid')")
            expect(page.locator("#study [aria-pressed=true]")).to_contain_text("polyp 1, by hand")
            expect(page.locator("#tasks")).to_contain_text("5 tasks")
            page.keyboard.press("g")
            expect(page.locator("#task")).to_contain_text("Find the reported polyp: 3 mm, rectum")
            page.close()
    first = rows(ward / "polyps.csv")[0]
    assert (first["estimate_mm"], first["reported_as"]) == ("9.0", "12 mm, sigmoid colon")
