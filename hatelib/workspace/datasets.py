"""Each study's data, read as a workspace asks. See `hatelib.workspace.data_options`."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from hatelib.data.annotations import Annotations, load_annotations
from hatelib.data.corpora import Corpus, load_corpus
from hatelib.data.sampling import check_cells
from hatelib.dialect.corpus import prepare
from hatelib.workspace import Workspace, data_options


def read_corpus(workspace: Workspace, options: Mapping[str, Any]) -> Corpus:
    """The dialect study's texts and labels, before they are cleaned and tagged."""
    given = defaultdict(str, options)
    return load_corpus(
        workspace.data,
        workspace.user_file(given["corpus_file"]),
        columns={role: given[f"{role}_column"] for role in ("text", "label", "group")},
        toxic=given["toxic"],
        benign=given["benign"],
        groups=given["groups"],
        encoding=given["encoding"],
    )


def open_corpus(workspace: Workspace) -> Corpus:
    """The dialect study's corpus, cleaned and tagged as notebook 01 explains."""
    options = data_options.recall(workspace)
    loaded = read_corpus(workspace, options)
    corpus = prepare(loaded, options.get("tagger", ""), options.get("dialect_threshold", 0.0))
    check_cells(corpus.tweets, corpus.groups, corpus.scheme.classes, workspace.profile.folds)
    return corpus


def read_annotations(workspace: Workspace, options: Mapping[str, Any]) -> Annotations:
    """The culture study's judgements."""
    given = defaultdict(str, options)
    return load_annotations(
        workspace.data,
        workspace.user_file(given["culture_file"]),
        columns={
            "text": given["culture_text_column"],
            "label": given["culture_label_column"],
            "annotator": given["annotator_column"],
            "post": given["post_column"],
        },
        attributes=given["attributes"],
        toxic=given["culture_toxic"],
        benign=given["culture_benign"],
        rating_threshold=options.get("rating_threshold"),
        encoding=given["encoding"],
        skip=given["skip_labels"],
        text_file=workspace.side_file(given["text_file"]),
        annotator_file=workspace.side_file(given["annotator_file"]),
    )


def open_annotations(workspace: Workspace) -> Annotations:
    """The same, read as notebook 06 was told to."""
    return read_annotations(workspace, data_options.recall(workspace))
