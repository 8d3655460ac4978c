import pytest

APP = "https://app.example.com"
ASKING = {"Access-Control-Request-Method": "PUT", "Access-Control-Request-Headers": "authorization"}
ALLOWED = "access-control-allow-origin"


@pytest.mark.settings(cors_origins=f"https://other.example.com, {APP}/")
def test_a_listed_origin_may_use_the_api_and_nothing_else(api, client):
    api.write("a", "text")
    assert api.request("OPTIONS", "/notes/a", headers={"Origin": APP} | ASKING).headers[ALLOWED] == APP
    for _ in range(2):
        read = api.get("/notes/a", headers={"Origin": APP})
        assert (read.headers[ALLOWED], "ETag" in read.headers["access-control-expose-headers"]) == (APP, True)
        assert "access-control-allow-credentials" not in read.headers
        assert ALLOWED not in api.get("/notes/a", headers={"Origin": "https://example.net"}).headers
    assert api.get("/notes/missing", headers={"Origin": APP}).headers[ALLOWED] == APP
    assert ALLOWED not in client.get("/sign-in", headers={"Origin": APP}).headers


def test_by_default_no_origin_may(api):
    assert ALLOWED not in api.get("/notes", headers={"Origin": APP}).headers
