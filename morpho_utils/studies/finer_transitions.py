"""van der Haar et al. 2023's second target, which starts from ADNI's five groups at entry."""

from dataclasses import replace

import numpy as np

from morpho_utils.cache import cached
from morpho_utils.errors import MorphoError
from morpho_utils.evaluation import classification
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.methods.umap_map import Embedding
from morpho_utils.studies import records
from morpho_utils.studies.records import Published, Split


def as_published(rows: Published, points: np.ndarray) -> Estimate:
    """Estimate the accuracy of reading the finer transition from a map, with visits held out."""
    if not rows.has_finer_groups:
        raise MorphoError("It needs groups at entry that are finer than the diagnosis, as EMCI is.")
    finer = rows._replace(y=rows.visits["fine_transition"].to_numpy(dtype=str))
    return records.accuracy(finer, records.guess_held_out_visits(finer, points))


def sound(split: Split, the_map: Embedding, new: np.ndarray) -> tuple[Estimate, int]:
    """Estimate its balanced accuracy in held-out people. Also gives the number of classes."""
    labels = split.records.sound.assign(transition=split.records.sound["fine_transition"])
    labels = classification.without_rare(labels, split.records.visits["subject"])
    train, test = (labels["left_out"][rows].isna().to_numpy() for rows in (split.train, split.test))
    finer = Split(replace(split.records, sound=labels), split.train[train], split.test[test])
    guess = finer.guess(the_map.embedding_[train], cached(the_map.transform)(new)[test])
    return finer.score(guess), len(set(finer.labels(finer.test)))
