"""Validation of one project, without its evidence."""

from phasegate_hooks.git import walks
from phasegate_hooks.git.subjects import Tree
from phasegate_hooks.project import validation
from phasegate_hooks.project.project import Project
from phasegate_hooks.project.workspace import Workspace


def validate(workspace: Workspace, project: Project) -> validation.Validation:
    repo, subject = workspace.repo, project.subject
    if subject.commit:
        parents = walks.parents(repo, repo.commit(subject.commit))
    else:
        parents = repo.parents_of_next_commit()
    # The others are needed to tell a project that moved from one that is new, or gone.
    earlier = (root for parent in parents for root in Tree.of(repo, parent).project_roots())
    roots = [project.root, *subject.project_roots(), *earlier]
    return validation.validate(workspace, subject, parents, roots)[project.root]
