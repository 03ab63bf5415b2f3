"""Stores what was watched, as `analyze` would have."""

import uuid

from polypmeter.batch.book import Book
from polypmeter.batch.job import Outcome
from polypmeter.media.recording import Recording
from polypmeter.reports.publishing import Publisher
from polypmeter.reports.wording import polyp_line
from polypmeter.results import Analysis
from polypmeter.store.manifest import Entry
from polypmeter.store.result import Kept


def keep(book: Book, entry: Entry, recording: Recording, analysis: Analysis) -> Outcome:
    identity = uuid.uuid4().hex  # Which frames were dropped is chance, so no two runs are of one job.
    status = "complete" if analysis.complete else "incomplete"
    entry = entry.model_copy(
        update={"status": status, "problem": analysis.problem, "input_id": identity, "job_id": identity}
    )
    Publisher(book.out, entry, lambda: recording).store(Kept(analysis, identity, identity), recording.timeline)
    book.record(entry)
    book.publish()
    return Outcome(entry, list(map(polyp_line, analysis.polyps)))
