from notestore.webhooks.receivers import add_webhook
from tests.support import ok


def test_a_webhook_hears_of_its_folders_proposals_under_types_of_their_own(store, api, receiver, delivering):
    agent = api.with_key("agent", role="propose")
    agent.write("team/earlier", "x", run="earlier")
    add_webhook(store.access("default"), url=receiver.url, folder="team")
    agent.write("other", "x", run="other")
    id_ = agent.write("team/plan", "x")["proposalId"]
    agent.write("private", "x")
    with delivering():
        told = [call.payload for call in receiver.take(2)]
        ok(api.post(f"/proposals/{id_}/accept", {}))
        later = {call.payload["type"] for call in receiver.take(2)}
    assert [each["type"] for each in told] == ["proposal.opened", "proposal.updated"]
    assert set(told[0]["data"]) == {"proposalId", "happened", "happenedAt", "proposal"}
    assert told[0]["data"]["proposal"]["paths"] == ["team/plan"]
    assert later == {"proposal.accepted", "note.add"}
