import pytest

from tests.support import refused


@pytest.mark.parametrize("name", ["Plugins/ ", '"Plugins"', "`plugins`", "Plugins\u200b"])
def test_a_name_that_was_pasted_with_what_stood_around_it_is_a_near_miss(api, name):
    api.write("Plugins/a", "text")
    for reply in (api.patch("/settings", {"readOnlyPaths": [name]}), api.get("/notes", folder=name)):
        assert refused(reply, 400, "invalid_path")["details"]["didYouMean"] == "Plugins"
