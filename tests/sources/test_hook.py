import hmac

import pytest

from tests.support import ok, refused

HOOK = "/api/v0/workspaces/default/sources/docs/hook"
BODY = b'{"ref": "refs/heads/main"}'


def signature(secret, body=BODY):
    return hmac.new(secret.encode(), body, "sha256").hexdigest()


PROOFS = {
    "GitHub": lambda secret: {"X-Hub-Signature-256": f"sha256={signature(secret)}"},
    "Gitea": lambda secret: {"X-Gitea-Signature": signature(secret)},
    "GitLab": lambda secret: {"X-Gitlab-Token": secret},
}


@pytest.mark.parametrize("host", PROOFS)
def test_only_a_hook_with_the_secret_syncs(client, api, source, upstream, host):
    upstream.commit({"a.md": "2"})
    refused(client.post(HOOK, content=BODY, headers=PROOFS[host]("wrong")), 401, "unauthorized")
    assert api.text("docs/a") == "1"
    ok(client.post(HOOK, content=BODY, headers=PROOFS[host](source.secret)))
    # On a slow machine the hook answers before its sync is done. This one waits behind it.
    ok(api.post("/sources/docs/sync"))
    assert api.text("docs/a") == "2"
    assert api.activity()[0]["actor"]["kind"] == "webhook"


def test_every_failure_to_prove_oneself_gets_the_same_answer(client, key, source):
    signed = PROOFS["GitHub"](source.secret)
    answers = [
        client.post(HOOK, content=BODY),
        client.post(HOOK, content=BODY, headers={"Authorization": f"Bearer {key}"}),
        client.post(HOOK, content=BODY, headers={"X-Gitlab-Token": b"\xff"}),
        client.post(HOOK, content=BODY + b" ", headers=signed),
        client.post(HOOK.replace("docs", "other"), content=BODY, headers=signed),
        client.post(HOOK.replace("default", "No_Such"), content=BODY, headers=signed),
    ]
    assert len({str(refused(answer, 401, "unauthorized")) for answer in answers}) == 1
