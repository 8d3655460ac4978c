"""Files as an import or a push brings them: any kind, and under names that no request could create."""

from notestore.paths import kind_of
from notestore.workspace.rules import Step


def put_as_imported(access, files):
    def plan(draft):
        draft.begin("imported")
        for file, data in files.items():
            draft.revise(Step(draft.index.at_file(file), file, draft.stage(data, kind_of(file))))

    access.write(plan)
