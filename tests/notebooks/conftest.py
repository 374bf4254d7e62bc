import pytest

from morpho_utils.data.simulate import simulate

QUICK = {"sweep_step": 49, "n_repeats": 1, "n_seeds": 2, "perplexity": 30}
HOSTILE = ['<img src=x onerror="window.hacked=1">', "=1+1", "../../up", "'+alert(1)+'", "</script>"]


@pytest.fixture(scope="session")
def planted(tmp_path_factory):
    """A user's files, with IDs, a date and a value that can be searched for, and quick settings."""
    folder = tmp_path_factory.mktemp("SECRETFOLDER")
    visits = simulate("simulated", n_people=300, random_state=3).visits
    visits = visits.drop(columns=visits.filter(regex="_area$"))
    names = dict(zip(visits["subject"].unique(), HOSTILE, strict=False))
    visits["subject"] = visits["subject"].map(lambda s: names.get(s, "") + f"SECRETID{s}")
    visits.loc[0, ["Left-Hippocampus", "ADAS13"]] = 9876.5, 77.777
    visits.drop(columns="years").to_csv(folder / "SECRETFILE.csv", index=False)
    simulate("simulated-reference", n_people=400).visits.to_csv(folder / "healthy.csv", index=False)
    files = {"cohort": str(folder / "SECRETFILE.csv"), "reference": str(folder / "healthy.csv")}
    secrets = [
        "SECRET",
        "9876.5",
        "9,876",
        "77.77",
        str(visits["date"][0])[:10],
        str(folder.parent),
    ]
    return QUICK | files, secrets
