from tests.support import ok

POLICY = "# Policy\n\nRefunds take 30 days.\n\nSupport answers by mail.\n"


def show(api, id_):
    return ok(api.get(f"/proposals/{id_}"))


def accept(api, id_, **fields):
    return api.post(f"/proposals/{id_}/accept", fields)


def reject(api, id_, **fields):
    return api.post(f"/proposals/{id_}/reject", fields)


def listed(api, **query):
    return [each["id"] for each in ok(api.get("/proposals", **query))["items"]]


def shorten(agent, base=1, **fields):
    return agent.edit("policy", base, expect="30 days", replace="14 days", **fields)["proposalId"]
