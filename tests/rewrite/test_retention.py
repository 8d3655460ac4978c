import random
from itertools import pairwise

import pytest

from notestore.operations.orgs import set_org
from notestore.operations.workspaces import set_workspace
from notestore.settings import DAY
from notestore.times import parse_time
from tests.support import fsck, git, holders, ok, refused

OPERATOR = "an-operator-key-of-some-length"


def keep(api, days, **more):
    return ok(api.patch("/settings", {"retentionDays": days, **more}))


def seqs(api, path=None, **query):
    return [row["seq"] for row in api.history(path, limit=50, **query)["revisions"]]


def test_nothing_is_removed_unless_someone_asks(api, clock, run_jobs, repository):
    api.write("a", "one")
    api.write("a", "two", 1)
    tip = git(repository, "rev-parse", "main")
    clock.advance(days=5000)
    assert run_jobs().removed == 0
    assert seqs(api, "a") == [2, 1]
    assert git(repository, "rev-parse", "main") == tip
    assert set(ok(api.get("/activity/retention")).values()) == {None}


@pytest.mark.settings(retention_days=400)
def test_retention_is_the_workspaces_then_the_orgs_then_the_environments(api, store):
    def effective():
        return ok(api.get("/activity/retention"))["effectiveDays"]

    assert effective() == 400
    set_workspace(store, workspace="default", org="team")
    set_org(store, org="team", retention_days=500)
    assert effective() == 500
    keep(api, 600)
    expected = {"workspaceDays": 600, "orgDays": 500, "envDays": 400, "effectiveDays": 600}
    assert ok(api.get("/activity/retention")) == expected
    ok(api.patch("/settings", {"readOnlyFields": ["x"]}))
    assert effective() == 600
    keep(api, None)
    assert effective() == 500


@pytest.mark.parametrize("days", [0, -1, 1.5, True, "soon", 10**30])
def test_days_that_make_no_sense_are_refused(api, days):
    refused(api.patch("/settings", {"retentionDays": days}), 400, "invalid_request")
    assert ok(api.get("/activity/retention"))["workspaceDays"] is None


def test_zero_days_in_the_environment_stops_the_command(command):
    done = command("maintain", status=1, env={"NOTESTORE_RETENTION_DAYS": "0"})
    assert "NOTESTORE_RETENTION_DAYS" in done.stderr


def test_a_revisions_age_counts_from_when_it_was_replaced(api, clock, run_jobs):
    keep(api, 30)
    api.write("a", "the old text")
    clock.advance(days=60)
    change = api.write("a", "a mistake", 1)["changeId"]
    assert run_jobs().removed == 0
    api.rollback(changeId=change)
    assert api.text("a") == "the old text"


def test_what_is_purged_is_gone_and_what_stays_is_as_it_was(api, clock, run_jobs, data, repository):
    api.write("a", "first-wording", reason="first-reason")
    then = clock.mark()
    api.write("a", "second", 1, run="tidy")
    clock.advance(days=31)
    api.write("a", "third", 2)
    ok(api.get("/search", q="third"))
    rows, entries = api.history("a")["revisions"], api.activity()
    assert keep(api, 30, dryRun=True)["willRemove"] == 1
    assert run_jobs(dry_run=True).removed == 0
    assert keep(api, 30)["willRemove"] == run_jobs(dry_run=True).removed == 1
    assert seqs(api, "a") == [3, 2, 1]

    assert run_jobs().removed == 1

    after = api.history("a")
    assert after["thinned"] is True
    assert [row | {"commit": ""} for row in after["revisions"]] == [row | {"commit": ""} for row in rows[:2]]
    unknown = {"hasSnapshot": False, "fields": [], "diff": [], "lines": None}
    assert api.activity() == [entries[0], entries[1] | unknown]
    refused(api.get("/history", path="a", view="revision", seq=1), 410, "thinned")
    refused(api.get("/history", path="a", view="diff", fromSeq=1), 410, "thinned")
    refused(api.get("/notes/a", at=then), 410, "thinned")
    refused(api.get("/activity/1"), 410, "thinned")
    refused(api.post("/restore", {"path": "a", "seq": 1, "baseRevision": 3, "reason": "r"}), 410, "thinned")
    refused(api.get("/history", path="a", view="revision", seq=9), 404, "not_found")
    assert holders(data, "first-wording") == holders(data, "first-reason") == []
    fsck(repository)
    tip = git(repository, "rev-parse", "main")
    assert run_jobs().removed == 0
    assert git(repository, "rev-parse", "main") == tip


def test_commits_before_the_first_removal_keep_their_ids(api, clock, run_jobs):
    keep(api, 1)
    api.write("early", "x")
    api.write("a", "one")
    api.write("a", "two", 1)
    commit = api.history("early")["revisions"][0]["commit"]
    clock.advance(days=2)
    assert run_jobs().removed == 1
    assert api.history("early")["revisions"][0]["commit"] == commit


def test_a_deleted_note_keeps_its_tombstone_and_last_text(api, clock, run_jobs):
    keep(api, 1)
    api.write("a", "one")
    api.write("a", "two", 1)
    api.remove("a", 2)
    clock.advance(days=900)
    run_jobs()
    assert seqs(api, "a") == [3, 2]
    api.restore("a", 2, 3)
    assert api.text("a") == "two"


@pytest.mark.parametrize("wait", [1, 29])
def test_the_text_under_a_tombstone_outlasts_a_write_over_it_that_is_undone(api, clock, run_jobs, wait):
    keep(api, 30)
    api.write("a", "the original")
    api.remove("a", 1)
    for attempt in ("first", "second"):
        clock.advance(days=40)
        api.write("a", "written over", seqs(api, "a")[0], run=attempt)
        clock.advance(days=wait)
        run_jobs()
        assert api.rollback(run=attempt)["applied"]
    clock.advance(days=400)
    run_jobs()
    api.restore("a", 1, seqs(api, "a")[0])
    assert api.text("a") == "the original"


def test_the_text_under_a_tombstone_goes_once_a_write_over_it_is_old_enough(api, clock, run_jobs):
    keep(api, 30)
    api.write("a", "the original")
    api.remove("a", 1)
    api.write("a", "written over", 2)
    clock.advance(days=31)
    run_jobs()
    assert seqs(api, "a") == [3]


def test_a_paths_numbers_never_repeat_after_its_past_is_gone(api, clock, run_jobs, data):
    keep(api, 1)
    api.write("a", "one")
    api.write("a", "two", 1)
    api.move("a", "b", 2)
    clock.advance(days=2)
    assert run_jobs().removed == 2
    (data / "index" / "default.sqlite").unlink()
    assert api.write("a", "another")["revision"] == 3


def test_a_request_is_replayed_after_its_revision_is_gone(api, clock, run_jobs):
    keep(api, 1)
    first = api.write("a", "one", idempotencyKey="k")
    api.write("a", "two", 1)
    clock.advance(days=2)
    run_jobs()
    assert api.write("a", "one", idempotencyKey="k") == first
    assert api.text("a") == "two"


def test_a_replayed_rollback_no_longer_quotes_what_was_removed(api, clock, run_jobs):
    keep(api, 1)
    api.write("a", "good\n")
    change = api.write("a", "regrettable\n", 1)["changeId"]
    first = api.rollback(changeId=change, idempotencyKey="k")
    assert "regrettable" in first["plan"]["notes"][0]["diff"]
    clock.advance(days=2)
    run_jobs()
    first["plan"]["notes"][0]["diff"] = None
    assert api.rollback(changeId=change, idempotencyKey="k") == first


@pytest.mark.parametrize("selector", ["at", "changeId", "run", "prefix"])
def test_a_rollback_reports_a_thinned_target_and_puts_nothing_in_its_place(api, clock, run_jobs, selector):
    keep(api, 30)
    agent = api.with_key("agent")
    api.write("a", "one")
    at = clock.mark()
    change = agent.write("a", "two", 1, run="job")["changeId"]
    api.write("a", "three", 2)
    clock.advance(days=31)
    run_jobs()
    chosen = {"at": at, "changeId": change, "run": "job", "prefix": agent.prefix}[selector]
    done = api.rollback(**{selector: chosen}, onConflict="overwrite")
    assert done["applied"] is False
    assert [(note["path"], note["reason"]) for note in done["plan"]["unrestorable"]] == [("a", "thinned")]
    assert api.text("a") == "three"


def test_cursors_carry_on_across_a_rewrite(api, clock, run_jobs):
    keep(api, 30)
    api.write("a", "1")
    api.write("a", "2", 1)
    clock.advance(days=31)
    api.write("a", "3", 2)
    api.write("a", "4", 3)
    api.write("b", "1")
    history, listing = api.history("a", limit=1), ok(api.get("/notes", limit=1))
    activity = ok(api.get("/activity", limit=2))
    assert run_jobs().removed == 1
    assert seqs(api, "a", cursor=history["cursor"]) == [3, 2]
    assert [item["path"] for item in ok(api.get("/notes", cursor=listing["cursor"]))["items"]] == ["b"]
    assert [entry["id"] for entry in api.activity(before=activity["nextBefore"])] == [3, 2]
    refused(api.get("/events", headers={"Last-Event-ID": "0"}), 410, "resync")


def test_an_open_correction_stays_and_a_resolved_one_goes(api, clock, run_jobs, data):
    keep(api, 30)
    api.write("a", "text")
    ok(api.post("/corrections", {"path": "a", "text": "still-wrong"}))
    settled = ok(api.post("/corrections", {"path": "a", "text": "long-settled"}))["correctionId"]
    ok(api.post(f"/corrections/{settled}/resolve", {}))
    clock.advance(days=31)
    told = keep(api, 30, dryRun=True)
    assert (told["willRemove"], told["willRemoveCorrections"], told["willRemoveNotices"]) == (0, 1, 0)
    assert "1 resolved correction." in told["warning"]
    assert "clones have to catch up" in told["warning"]
    assert run_jobs().removed_corrections == 1
    assert keep(api, 30)["warning"] is None
    assert [each["text"] for each in api.read("a")["corrections"]] == ["still-wrong"]
    assert [entry["id"] for entry in api.activity()] == [2, 1]
    assert holders(data, "long-settled") == []


@pytest.mark.settings(operator_key=OPERATOR)
def test_the_operator_is_told_what_a_plan_or_an_org_will_remove(api, client, clock, run_jobs):
    for base in range(3):
        api.write("a", str(base), base)
    clock.advance(days=31)
    operator = {"Authorization": f"Bearer {OPERATOR}"}
    changed = ok(
        client.patch("/api/v0/workspaces/default", json={"plan": "free", "org": "t"}, headers=operator)
    )
    assert changed["willRemove"] == 2
    assert (
        ok(client.patch("/api/v0/workspaces/default", json={"plan": "pro"}, headers=operator))["willRemove"]
        == 0
    )
    assert ok(client.patch("/api/v0/orgs/t", json={"retentionDays": 7}, headers=operator))["willRemove"] == 2
    org = ok(client.get("/api/v0/orgs/t", headers=operator))
    assert org == {"org": "t", "retentionDays": 7, "workspaces": ["default"]}
    refused(client.get("/api/v0/orgs/t", headers={"Authorization": f"Bearer {api.key}"}), 401, "unauthorized")
    assert run_jobs().removed == 2


def kept_by_the_rules(revisions, now, days, free):
    """`revisions` are a note's (seq, time, is a tombstone), oldest first."""
    kept = {revisions[-1][0]} | ({revisions[-2][0]} if revisions[-1][2] else set())
    for (seq, time, _), (following, replaced, deleted) in pairwise(revisions):
        if deleted:
            replaced = next((then for later, then, _ in revisions if later > following), now)
        age = (now - replaced) / DAY
        last_of_its_day = time // DAY != replaced // DAY
        if (days is None or age <= days) and (not free or age <= 30 or (age <= 365 and last_of_its_day)):
            kept.add(seq)
    return kept


@pytest.mark.parametrize("seed", range(8))
def test_random_histories_keep_what_the_rules_say(api, store, clock, run_jobs, data, seed):
    rng = random.Random(seed)
    days, free = [(None, True), (90, False), (200, True), (10, True)][seed % 4]
    set_workspace(store, workspace="default", plan="free" if free else "pro", retention_days=days)
    heads, past, texts = {}, {}, {}

    def record(done, text):
        row = api.history(id=done["id"], limit=1)["revisions"][0]
        heads[done["id"]] = done
        past.setdefault(done["id"], []).append((done["revision"], parse_time(row["at"]), done["tombstone"]))
        texts[done["id"], done["revision"]] = text

    for step in range(60):
        clock.advance(days=rng.choice([0, 0, 0.01, 0.3, 1, 9, 45]))
        live = [head for head in heads.values() if not head["tombstone"]]
        vacant = sorted({"a", "b", "x/c", "x/d"} - {head["path"] for head in live})
        deleted = [head for head in heads.values() if head["tombstone"]]
        action, text = rng.choice(["add", "move", "delete", "restore", *["write"] * 5]), f"<text {step}>"
        head = rng.choice(live) if live else None
        if vacant and (action == "add" or not head):
            record(api.write(rng.choice(vacant), text), text)
        elif vacant and action == "move":
            record(
                api.move(head["path"], rng.choice(vacant), head["revision"]),
                texts[head["id"], head["revision"]],
            )
        elif action == "delete":
            record(api.remove(head["path"], head["revision"]), "")
        elif vacant and deleted and action == "restore":
            head = rng.choice(deleted)
            seq = past[head["id"]][-2][0]
            done = api.restore(None, seq, head["revision"], id=head["id"], to=rng.choice(vacant))
            record(done, texts[head["id"], seq])
        else:
            record(api.write(head["path"], text, head["revision"]), text)
        if step % 20 == 19:
            run_jobs()
            for note, revisions in past.items():
                kept = kept_by_the_rules(revisions, clock.now, days, free)
                assert set(seqs(api, id=note)) == kept
                assert api.history(id=note)["thinned"] == (len(kept) < len(revisions))
                for seq in kept:
                    assert api.history(id=note, view="revision", seq=seq)["content"] == texts[note, seq]
    stored = git(
        data / "workspaces" / "default.git", "cat-file", "--batch-all-objects", "--batch", errors="ignore"
    )
    kept_texts = {texts[note, seq] for note in past for seq in seqs(api, id=note)}
    assert {text for text in texts.values() if text in stored} | {""} == kept_texts | {""}
