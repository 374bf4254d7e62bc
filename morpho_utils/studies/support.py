"""Which analyses a cohort can support, found by taking their own first steps."""

from collections.abc import Callable

import pandas as pd

from morpho_utils.data.cohort import Cohort
from morpho_utils.errors import MorphoError
from morpho_utils.studies import (
    forecast,
    groups,
    norms,
    own_map,
    person_report,
    progression,
    records,
    reference_map,
    template,
)
from morpho_utils.studies.paths import Participants


def _story(people: Participants) -> str:
    return people.story.format(**people.words).replace("**", "")


CHECKS: dict[str, Callable[[Cohort], str]] = {
    "normative_scores": norms.check,
    "compare_groups": groups.check,
    "progression_map": progression.check,
    "nomis_reference_embedding": lambda cohort: _story(reference_map.check(cohort)),
    "adni_space_embedding": lambda cohort: _story(own_map.check(cohort)),
    "lle_template": template.check,
    "ehr_manifold_comparison": records.check,
    "does_it_predict": forecast.check,
    "person_report": person_report.check,
}


def supported_notebooks(cohort: Cohort) -> pd.DataFrame:
    """One row per analysis: whether it runs on the cohort with its defaults, and why or why not."""
    verdicts = []
    for notebook, check in CHECKS.items():
        try:
            verdicts.append((notebook, "yes", check(cohort)))
        except MorphoError as lack:
            verdicts.append((notebook, "no", str(lack)))
    return pd.DataFrame(verdicts, columns=["notebook", "supported", "because"])
