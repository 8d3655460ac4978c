from notestore.operations.keys import create_key
from notestore.operations.links import outlinks


def test_a_folder_key_is_told_that_links_out_of_its_folder_may_work(api, store, access):
    api.write("Home", "")
    api.write("Projects/plan", "[[Home]]")
    limited = store.authenticate(create_key(access, label="agent", folder="Projects").key)
    listed = outlinks(limited, broken=True)
    assert [item.target for item in listed.items] == ["Home"]
    assert "outside Projects" in listed.notice
    assert outlinks(access).notice is None
