"""The two PAQUID samples, which give a diagnosis by the person and not by the visit."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from morpho_utils.data.cohort import Cohort
from morpho_utils.data.ledger import Ledger
from morpho_utils.data.manifest import Description
from morpho_utils.data.readers.assemble import assemble
from morpho_utils.data.readers.sources import read_cohort


def read_tests(description: Description, folder: Path) -> Cohort:
    """Date each dementia. Who was ever demented, and from what age, would give away the future."""
    cohort = read_cohort(description, folder)
    table = cohort.table.drop(columns=["dem", "agedem"])
    demented = (cohort.table["dem"] == 1) & (table["age"] >= cohort.table["agedem"])
    table.loc[demented, "diagnosis"] = "Dementia"
    return replace(cohort, table=table, features=[n for n in cohort.features if n in table])


def read_deaths(description: Description, folder: Path) -> Cohort:
    """Turn a row per person into their entry, last visit well, diagnosis and last news.

    Only the entry has a measurement, schooling. The other rows exist because of what came later,
    so no forecast may start from them.
    """
    path, ledger = folder / description.tables[0].file, Ledger()
    ledger.record(path.name, path)
    file = pd.read_csv(path, sep=" ")
    people = pd.DataFrame(
        {
            "_source": path.name,
            "_row": file.index + 2,
            "subject": (file.index + 1).astype(str),
            "sex": file["gender"].map({0: "F", 1: "M"}),
            "death_age": file["t"].where(file["death"] == 1),
        }
    )
    rows = [
        people.assign(age=file["e"], diagnosis="CN", school_certificate=file["certif"]),
        people.assign(age=file["l"], diagnosis="CN")[file["l"] > file["e"]],
        people.assign(age=file["r"], diagnosis="Dementia")[file["dementia"] == 1],
        people.assign(age=file["t"])[(file["death"] == 0) & (file["t"] > file["r"])],
    ]
    return assemble(pd.concat(rows, ignore_index=True), description, ledger)


READERS = {"paquid": read_tests, "paquid-deaths": read_deaths}
