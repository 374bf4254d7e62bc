"""van der Haar et al. 2023: seven maps of the clinical record, and what can be read from them."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import train_test_split
from sklearn.utils.validation import has_fit_parameter

from morpho_utils import cache
from morpho_utils.cache import cached
from morpho_utils.compiled import compile_umap
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.ledger import some
from morpho_utils.evaluation import classification, fidelity
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.evaluation.splits import person_folds
from morpho_utils.methods.autoencoder import Autoencoder
from morpho_utils.methods.neighbors import find_neighbors
from morpho_utils.methods.records import RecordsTransformer, feature_blocks, transitions
from morpho_utils.methods.tsne import TSNEMap
from morpho_utils.methods.umap_map import Embedding, UMAPMap
from morpho_utils.saved_map import SavedMap

CODES = ("PCA 4", "Autoencoder 4")
Maps = dict[str, np.ndarray]
tuned_svm = cached(classification.tuned_svm)


@dataclass(frozen=True)
class Records:
    """A cohort's visits, its columns by block, and the `transitions` under each protocol."""

    cohort: Cohort
    visits: pd.DataFrame
    blocks: dict[str, list[str]]
    paper: pd.DataFrame
    sound: pd.DataFrame

    @property
    def columns(self) -> list[str]:
        """Every column that is a feature."""
        return [name for block in self.blocks.values() for name in block]

    @property
    def without_diagnostic_tests(self) -> list[str]:
        """The other columns, or none if no such test was taken or nothing else was measured."""
        others = [
            name for name in self.columns if name not in self.blocks.get("diagnostic tests", [])
        ]
        return others if others != self.columns and set(others) & set(self.cohort.features) else []

    def block_table(self) -> pd.DataFrame:
        """List each block's first columns, and its share of blanks."""
        rows = [
            (block, some(names, 5), self.visits[names].isna().mean(axis=None))
            for block, names in self.blocks.items()
        ]
        return pd.DataFrame(rows, columns=["block", "columns", "share blank"])

    def flow(self, held_out: pd.Index | None = None) -> pd.DataFrame:
        """Count what becomes of the visits under each protocol."""
        labels = {"as published": self.paper, "sound": self.sound}
        counts = {n: one["left_out"].fillna("analysed").value_counts() for n, one in labels.items()}
        table = pd.DataFrame(counts).fillna(0).astype(int)
        if held_out is not None:
            # The paper's split holds out a fifth of the visits, rounded up.
            held = {
                "as published": -(-counts["as published"]["analysed"] // 5),
                "sound": len(held_out),
            }
            table.loc["of those analysed, held out"] = held
        return table.reset_index(names="visits")

    def people(self, held_out: pd.Index) -> pd.DataFrame:
        """Count everyone by their part in the sound protocol."""
        who = self.visits["subject"]
        analysed, tested = who[self.sound["left_out"].isna()].nunique(), who[held_out].nunique()
        parts = {
            "Everyone": who.nunique(),
            "With no visit that can be analysed": who.nunique() - analysed,
            "Set aside to fit the maps and classifiers": analysed - tested,
            "Held out and scored": tested,
        }
        return pd.DataFrame(parts.items(), columns=["part", "people"])


def read(cohort: Cohort, blocks: str = "auto") -> Records:
    """Sort a cohort's columns into blocks, and label each visit with its transition."""
    visits = cohort.visits
    sound = classification.without_rare(transitions(visits), visits["subject"])
    chosen = feature_blocks(visits, cohort.features, keep=blocks)
    return Records(cohort, visits, chosen, transitions(visits, fill=True), sound)


def last_visits(records: Records, *, carry_years: float = 2) -> tuple[pd.DataFrame, pd.Series]:
    """Give each person's last analysed visit, filled from the past, and whether they got worse."""
    visits, numeric = records.visits, records.cohort.features
    filled = RecordsTransformer(numeric, carry_years=carry_years).fill(visits)[numeric]
    rows = pd.concat([visits.drop(columns=numeric), filled], axis="columns")
    last = rows[records.sound["left_out"].isna()].drop_duplicates("subject", keep="last")
    worsening = [f"{first} → {then}" for first, then in combinations(records.cohort.stages, 2)]
    return last, records.sound["transition"][last.index].isin(worsening)


class Published(NamedTuple):
    """The paper's rows: `visits` that are mapped, as `filled` and as X, and its 80/20 split."""

    visits: pd.DataFrame
    filled: pd.DataFrame
    X: np.ndarray
    y: np.ndarray
    people: np.ndarray
    learn: np.ndarray
    held: np.ndarray

    @property
    def has_finer_groups(self) -> bool:
        """Whether the groups at entry tell more transitions apart than the diagnosis does."""
        return self.visits["fine_transition"].nunique() > len(set(self.y))

    def commonest(self, y: np.ndarray) -> np.ndarray:
        """Give every held-out visit the label that most training visits have."""
        return np.full(len(self.held), pd.Series(y[self.learn]).mode()[0])

    def colourings(self) -> pd.DataFrame:
        """Give the things that a map of these rows can be coloured by."""
        blank = 10 * np.floor(10 * self.filled.isna().mean(axis="columns"))
        menu = {
            "Transition": self.visits["transition"],
            "Diagnosis": self.visits["transition"].str.replace(".* → ", "", regex=True),
            "Finer transition": self.visits["fine_transition"],
            "Study phase": self.visits.get("phase"),
            "Site": self.visits["site"],
            "Missingness": blank.map(lambda low: f"{low:.0f}-{low + 9:.0f}% blank"),
        }
        return pd.DataFrame(menu).dropna(axis="columns", how="all")


@cached
def as_published(
    records: Records, encoder: RecordsTransformer, *, random_state: int = 0
) -> Published:
    """Encode every visit at once, keep those with a transition, and hold out a fifth of them."""
    visits, mapped = records.visits, records.paper["left_out"].isna()
    encoder = clone(encoder).fit(visits)
    about = visits.filter(["subject", "years", "phase", "site"]).join(records.paper)[mapped]
    split = train_test_split(np.arange(len(about)), test_size=0.2, random_state=random_state)
    labels = (about[name].to_numpy(dtype=str) for name in ("transition", "subject"))
    return Published(
        about, encoder.fill(visits)[mapped], encoder.transform(visits)[mapped], *labels, *split
    )


def choose_layers(rows: Published, network: Autoencoder) -> tuple[tuple[int, ...], pd.DataFrame]:
    """Choose among three encoders by the error on the held-out visits, and give the loss curves."""
    learn, held = rows.X[rows.learn], rows.X[rows.held]
    trials = [
        cache.fit(clone(network).set_params(hidden=hidden), learn, validation=held)
        for hidden in [(16,), (64, 32), (128, 64)]
    ]
    curves = pd.concat(
        pd.DataFrame(trial.loss_curve_, columns=["step", "training", "validation"])
        .melt("step", var_name="rows", value_name="error")
        .assign(layers=" and ".join(map(str, trial.hidden)))
        for trial in trials
    )
    return max(trials, key=lambda trial: trial.score(held)).hidden, curves


def fit_maps(methods: Mapping[str, Embedding], X: np.ndarray) -> dict[str, Any]:
    """Return a fitted copy of each map, from the cache or from one shared neighbour search."""
    widths = {n: m.n_neighbors + 1 for n, m in methods.items() if has_fit_parameter(m, "neighbors")}
    near = cached(find_neighbors)(X, n_neighbors=max(widths.values(), default=2))
    fitted = {}
    for number, (name, method) in enumerate(methods.items(), start=1):
        logging.getLogger("morpho").info(f"Map {number} of {len(methods)}: {name}, {len(X):,} rows")
        shared = {"neighbors": near.first(widths[name])} if name in widths else {}
        fitted[name] = _fit(method, X, **shared)
    return fitted


@cached
def _fit(method: Embedding, X: np.ndarray, **shared: Any) -> Embedding:
    if isinstance(method, UMAPMap):
        compile_umap()
    return clone(method).fit(X, **shared)


def all_maps(methods: Mapping[str, Embedding], X: np.ndarray) -> Maps:
    """Lay X out by each method, and view the four-dimensional `CODES` through t-SNE and UMAP."""
    maps = {name: fitted.embedding_ for name, fitted in fit_maps(methods, X).items()}
    for code in CODES:
        viewers = {f"{name} of {code}": methods[name] for name in ("t-SNE", "UMAP")}
        maps |= {name: fitted.embedding_ for name, fitted in fit_maps(viewers, maps[code]).items()}
    return maps


@cached
def guess_held_out_visits(rows: Published, points: np.ndarray) -> np.ndarray:
    """Train an SVM on a map of four fifths of the visits, and label the rest."""
    return tuned_svm(points[rows.learn], rows.y[rows.learn]).predict(points[rows.held])


def accuracy(rows: Published, guess: np.ndarray) -> Estimate:
    """Estimate the accuracy of `guess_held_out_visits`."""
    return classification.accuracy(rows.y[rows.held], guess, groups=rows.people[rows.held])


def confusion(rows: Published, guess: np.ndarray) -> pd.DataFrame:
    """Cross the held-out visits' transitions with `guess_held_out_visits`."""
    return classification.confusion(rows.y[rows.held], guess, groups=rows.people[rows.held])


def paper_scores(rows: Published, guesses: Mapping[str, np.ndarray]) -> pd.DataFrame:
    """Give each map the paper's four scores, and an interval for its accuracy."""
    table = pd.DataFrame(
        {"map": name, **accuracy(rows, guess).row()}
        | classification.paper_scores(rows.y[rows.held], guess)
        for name, guess in guesses.items()
    )
    order = ["map", "accuracy", "low", "high", "people", "precision", "recall", "F1"]
    return table[order].sort_values("accuracy", ascending=False)


@cached
def shuffled_control(
    rows: Published, points: np.ndarray, *, random_state: int = 0
) -> tuple[dict[str, Estimate], float]:
    """Score real and shuffled labels, holding out visits or people. Also gives guessing's score."""
    shuffled = classification.shuffle_between_people(rows.y, rows.people, random_state=random_state)
    by_person = next(person_folds(rows.y, rows.people, n_splits=5, random_state=random_state))
    found = {}
    for kind, y in {"Real": rows.y, "Shuffled": shuffled}.items():
        machine = tuned_svm(points[rows.learn], y[rows.learn])
        for unit, (seen, unseen) in {
            "visits": (rows.learn, rows.held),
            "people": by_person,
        }.items():
            guess = clone(machine).fit(points[seen], y[seen]).predict(points[unseen])
            score = classification.accuracy(y[unseen], guess, groups=rows.people[unseen])
            found[f"{kind} labels, {unit} held out"] = score
    return found, float(np.mean(shuffled[rows.held] == rows.commonest(shuffled)))


class Split(NamedTuple):
    """The sound protocol's visits: those to `train` on, and those of other people to `test`."""

    records: Records
    train: pd.Index
    test: pd.Index

    def labels(self, rows: pd.Index, column: str = "transition") -> np.ndarray:
        """Give some visits' transitions, or their `subject`, or their label if `unchanged`."""
        source = self.records.visits if column == "subject" else self.records.sound
        return source[column][rows].to_numpy(dtype=str)

    def encode(
        self, encoder: RecordsTransformer
    ) -> tuple[RecordsTransformer, np.ndarray, np.ndarray]:
        """Fit an encoder on the training people. Returns it, and the rows of both sides."""
        visits = self.records.visits
        fitted = clone(encoder).fit(
            visits[visits["subject"].isin(self.labels(self.train, "subject"))]
        )
        rows = fitted.transform(visits)
        return fitted, rows[self.train], rows[self.test]

    def guess(
        self, known: np.ndarray, new: np.ndarray, the_map: Embedding | None = None
    ) -> np.ndarray:
        """Label the new rows by an SVM on the known ones, through a fitted map if given."""
        if the_map is not None:
            known, new = the_map.embedding_, cached(the_map.transform)(new)
        svm = tuned_svm(known, self.labels(self.train), groups=self.labels(self.train, "subject"))
        return cached(svm.predict)(new)

    def score(self, guess: np.ndarray) -> Estimate:
        """Estimate the balanced accuracy of some labels for the test visits."""
        who = self.labels(self.test, "subject")
        return classification.balanced_accuracy(self.labels(self.test), guess, groups=who)

    def confusion(self, guess: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Cross true with guessed transitions, and estimate each transition's recall."""
        y, who = self.labels(self.test), self.labels(self.test, "subject")
        recall = classification.recall_by_class(y, guess, groups=who)
        return classification.confusion(y, guess, groups=who), recall.rename(
            columns={"value": "recall"}
        )

    def positions(self, the_map: Embedding, new: np.ndarray) -> pd.DataFrame:
        """List the training visits where the map laid them out, and the test visits as placed."""
        x, y = np.vstack([the_map.embedding_, cached(the_map.transform)(new)]).T
        visits = self.records.visits.loc[
            [*self.train, *self.test], ["subject", "years", "diagnosis"]
        ]
        return visits.assign(x=x, y=y, held_out=visits.index.isin(self.test)).sort_index()

    def quality(self, maps: Mapping[str, Embedding], new: np.ndarray) -> pd.DataFrame:
        """Judge how well each map keeps the geometry of each test person's last visit."""
        last = ~pd.Series(self.labels(self.test, "subject")).duplicated(keep="last").to_numpy()
        placed = {name: cached(one.transform)(new)[last] for name, one in maps.items()}
        return cached(fidelity.map_quality)(new[last], placed).assign(people=last.sum())

    def from_columns(self, encoder: RecordsTransformer, tsne: TSNEMap | None) -> np.ndarray:
        """Encode, map and label the test visits, all as learnt from the training people."""
        _, known, new = self.encode(encoder)
        return self.guess(known, new, tsne and _fit(tsne, known))


def splits(records: Records, *, random_state: int = 0) -> list[Split]:
    """Deal the people into thirds, and hold each out in turn."""
    scored = records.sound.index[records.sound["left_out"].isna()]
    labels = records.sound["transition"][scored], records.visits["subject"][scored]
    folds = person_folds(*labels, n_splits=3, random_state=random_state)
    return [Split(records, scored[train], scored[test]) for train, test in folds]


def freeze(split: Split, encoder: RecordsTransformer, tsne: TSNEMap) -> SavedMap:
    """Bundle the sound t-SNE map, for placing new people."""
    cohort, (x, y) = split.records.cohort, tsne.embedding_.T
    return cached(SavedMap.freeze)(
        "ehr_manifold_comparison",
        [cohort],
        features=[name for name in encoder.columns if name in cohort.features],
        prepare=[encoder],
        embedding=tsne,
        template=cohort.table.loc[split.train, ["diagnosis"]].assign(x=x, y=y),
    )


def check(cohort: Cohort) -> str:
    """Take every step that can refuse a cohort."""
    records = read(cohort)
    splits(records)[0].encode(RecordsTransformer(records.columns))
    labels = records.sound["transition"][records.sound["left_out"].isna()]
    return f"{len(records.columns)} columns, and {labels.nunique()} transitions between diagnoses."
