"""Running culture models over protocols and splits, through the run store."""

import copy
import functools
import itertools
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar, cast

import numpy as np
import pandas as pd

from hatelib.culture.combinations import Combinations, find_combinations
from hatelib.culture.fitting import scores
from hatelib.culture.paper_model import CultureMF
from hatelib.culture.splits import split
from hatelib.culture.task import CultureModel, Origin, Task
from hatelib.culture.tuning import Tuned
from hatelib.culture.workers import fit_elsewhere
from hatelib.data.annotations import Annotations
from hatelib.encoder.embedding import embed
from hatelib.encoder.encoder import Encoder
from hatelib.errors import HatelibError
from hatelib.profiles import EncoderSettings, Profile, require
from hatelib.progress import progress
from hatelib.runs.store import RunStore
from hatelib.tables.values import listed

T = TypeVar("T")
_FILLINGS = 50


class CultureExperiment:
    """One dataset and a profile: all that is the same for every model.

    `more_features` adds to the text encoders. Each is a function from texts to their vectors,
    under a name that must change whenever its answers do, since runs are stored by it.
    """

    def __init__(
        self,
        data: Annotations,
        profile: Profile,
        store: RunStore,
        more_features: Mapping[str, Callable[[Sequence[str]], np.ndarray]] | None = None,
    ) -> None:
        self.data, self.profile, self.store = data, profile, store
        self._more_features = dict(more_features or {})
        self._remembered: dict[object, Any] = {}
        self._remembered_for: tuple[Annotations, Profile, RunStore] | None = None

    @property
    def profile(self) -> Profile:
        """Its settings. Assigning another also sets `seeds` and `encoders`."""
        return self._profile

    @profile.setter
    def profile(self, profile: Profile) -> None:
        models, precision = listed(profile.text_encoder), profile.encoder.precision
        require(bool(models), "text_encoder", profile.text_encoder, "one or more models")
        self._profile, self.seeds = profile, range(profile.seed, profile.seed + profile.splits)
        self.encoders = [Encoder(EncoderSettings(each, precision=precision)) for each in models]

    def afresh(self) -> "CultureExperiment":
        """The same experiment, which fits your models again, whatever their `version`."""
        other = copy.copy(self)
        other.store = replace(self.store, afresh=True)
        return other

    def _remember(self, key: object, make: Callable[[], T]) -> T:
        """`make()`, which is called again only once the data, profile or store has changed."""
        data, *rest = self._remembered_for or (None,)
        if not (data and self.data.equals(data) and rest == [self.profile, self.store]):
            self._remembered = {}
            self._remembered_for = copy.deepcopy(self.data), self.profile, self.store
        if key not in self._remembered:
            self._remembered[key] = make()
        return cast(T, self._remembered[key])

    def combinations(self, max_subset_size: int = 0) -> Combinations:
        """The annotators' combinations of attributes, with at most so many in each unless 0."""
        find = functools.partial(find_combinations, self.data.annotators, max_subset_size)
        return self._remember(("combinations", max_subset_size), find)

    def _embeddings(self) -> list[np.ndarray]:
        return self._remember("embeddings", lambda: self._embed(self.data.texts))

    def _embed(self, texts: Sequence[str]) -> list[np.ndarray]:
        found = [embed(encoder, texts, self.store) for encoder in self.encoders]
        return found + [features(texts) for features in self._more_features.values()]

    def task(self, protocol: str, seed: int) -> Task:
        """One split, with the test rows as its queries and their labels removed."""
        return self._remember((protocol, seed), lambda: self._make_task(protocol, seed))

    def _make_task(self, protocol: str, seed: int) -> Task:
        records = self.data.records
        part = split(records, protocol, seed)
        train, validation, test = (
            records[part == name] for name in ("train", "validation", "test")
        )
        return Task(
            protocol,
            seed,
            train,
            validation,
            test[["post", "annotator"]],
            self.data.texts,
            self.data.annotators,
            self.store,
            self._embeddings,
            self.combinations,
            Origin(
                self.data.name,
                [*(each.pretrained for each in self.encoders), *self._more_features],
                self.profile.encoder.precision,
            ),
        )

    def run(
        self, model: CultureModel, protocol: str, seed: int, part: str = "test"
    ) -> pd.DataFrame:
        """One split's "test" or "validation" records, with the model's `score`, its P(hate)."""
        return self._answers(self.task(protocol, seed), model, part)

    def _answers(self, task: Task, model: CultureModel, part: str = "test") -> pd.DataFrame:
        rows = self.data.records.loc[(task.queries if part == "test" else task.validation).index]
        score = scores(task, model)[f"{part}_scores"]
        return rows.assign(score=score, protocol=task.protocol, model=model.name, seed=task.seed)

    def losses(self, model: Tuned, protocol: str, seed: int) -> list[float]:
        """Each candidate's loss on one split's validation rows."""
        return list(json.loads(str(scores(self.task(protocol, seed), model)["history"])))

    def chosen(self, model: Tuned, protocol: str, seed: int) -> Any:
        """The candidate that one split's validation rows choose."""
        best: Any = model.candidates[int(np.argmin(self.losses(model, protocol, seed)))]
        return replace(best, name=model.name)

    def predictions(
        self, models: Iterable[CultureModel], protocols: Sequence[str], seeds: Sequence[int] = ()
    ) -> pd.DataFrame:
        """The test rows of every model under every protocol and split."""
        models, splits = list(models), itertools.product(protocols, seeds or self.seeds)
        return self.fit_each([(self.task(*each), models) for each in splits])

    def fit_each(self, jobs: Sequence[tuple[Task, Sequence[CultureModel]]]) -> pd.DataFrame:
        """Like `predictions`, where each task has as many models of its own."""
        fit_elsewhere(jobs)
        runs = [(task, models[at]) for at in range(len(jobs[0][1])) for task, models in jobs]
        found = (self._answers(*run) for run in progress(runs, "Fitting"))
        return pd.concat(found).reset_index(names="record")

    def score_texts(self, model: CultureModel, texts: Sequence[str], seed: int) -> pd.DataFrame:
        """Every annotator's attributes and predicted `score` for each new `text`.

        Nobody has judged a new text, so it has no q. The paper's model is fitted without q here.
        """
        return self._score_new(model, self.task("annotation", seed), texts, self.data.annotators)

    def ask(
        self,
        model: CultureModel,
        texts: str | Sequence[str],
        people: Mapping[str, str] | Sequence[Mapping[str, str]],
        seed: int | None = None,
    ) -> pd.DataFrame:
        """The chance, `score`, that each of some described people calls each new `text` hate.

        A person is a mapping such as ``{"gender": "female"}``. Attributes that are left out are
        filled in from the annotators most like them, and the score is the mean over those fillings.
        The person is a stranger, so the model is fitted to the split that holds people out, and
        without q as in `score_texts`. Each new question is a new fit, so ask about many at once.
        """
        known = self.data.annotators
        described = [people] if isinstance(people, Mapping) else list(people)
        require(bool(described), "people", people, "one or more descriptions")
        fillings = {at: _filled_in(person, known) for at, person in enumerate(described)}
        strangers = pd.concat(fillings).droplevel(1)
        everyone = pd.concat([known, strangers], ignore_index=True)
        protocol = "annotator" if "annotator" in self.data.protocols else "annotation"
        task = replace(
            self.task(protocol, self.seeds[0] if seed is None else seed),
            annotators=everyone,
            combinations=functools.cache(functools.partial(find_combinations, everyone)),
        )
        scored = self._score_new(model, task, texts, strangers)
        means = scored.groupby([scored.index, "text"], sort=False)["score"].mean()
        answers = pd.DataFrame(described).join(means.reset_index("text"))
        return answers.reset_index(drop=True)

    def _score_new(
        self, model: CultureModel, task: Task, texts: str | Sequence[str], people: pd.DataFrame
    ) -> pd.DataFrame:
        """Scores on new texts for `people`, who are the last of the task's annotators."""
        texts = [texts] if isinstance(texts, str) else list(texts)
        require(bool(texts), "texts", texts, "one or more texts")
        cleaned = [self.data.cleaned(text) for text in texts]
        post, person = np.divmod(np.arange(len(texts) * len(people)), len(people))
        annotator = len(task.annotators) - len(people) + person
        extended = replace(
            task,
            queries=pd.DataFrame({"post": len(task.texts) + post, "annotator": annotator}),
            texts=[*task.texts, *cleaned],
            embeddings=lambda: list(
                map(np.vstack, zip(task.embeddings(), self._embed(cleaned), strict=True))
            ),
        )
        score = scores(extended, _without_q(model))["test_scores"]
        return people.iloc[person].assign(text=np.array(texts)[post], score=score)


def _filled_in(person: Mapping[str, str], known: pd.DataFrame) -> pd.DataFrame:
    """Whole backgrounds that fit a description, taken from the annotators who are most like it.

    A model has seen only whole backgrounds, and the paper's misreads one that has gaps.
    """
    for name, answer in person.items():
        if name not in known:
            raise HatelibError(f"{name!r} is not among the attributes: {', '.join(known)}.")
        if answer not in (answers := known[name].value_counts()).index:
            raise HatelibError(
                f"{answer!r} is not among the annotators' answers for {name}. The commonest are "
                f"{', '.join(map(repr, answers.index[answers >= 5][:10]))}."
            )
    shared = known[list(person)].eq(pd.Series(person)).sum(axis=1)
    alike = known[shared == shared.max()]
    return alike.sample(min(_FILLINGS, len(alike)), random_state=0).assign(**person)


def _without_q(model: CultureModel) -> CultureModel:
    """The model as it must be for a post that nobody has judged."""
    if isinstance(model, Tuned):
        return model.map(model.name, _without_q)
    if isinstance(model, CultureMF):
        inputs = tuple(each for each in model.inputs if each != "q")
        require(bool(inputs), "inputs", model.inputs, "more than q, which a new text lacks")
        return replace(model, inputs=inputs)
    return model
