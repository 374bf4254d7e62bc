"""Write one printable page per person, and an index of them."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from morpho_utils.charts import person as drawing
from morpho_utils.charts.brain import DIVERGING
from morpho_utils.publish.pages import markdown, templates


def file_name(subject: str) -> str:
    """Name a person's page. Any ID gives a safe name, and no two give the same."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", subject).strip("-")[:40]
    return f"person-{readable}-{hashlib.sha256(subject.encode()).hexdigest()[:8]}.html"


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


class PersonPages:
    """The pages of a cohort that was placed on a saved map.

    Parameters
    ----------
    saved : SavedMap
    positions : DataFrame
        From `SavedMap.place`.
    people : DataFrame
        From `read_people`.
    z : DataFrame
        Each person's latest z-scores, row for row with `people`, by feature.
    unplaced : DataFrame
        From `not_placed`.
    """

    def __init__(
        self,
        saved: Any,
        positions: pd.DataFrame,
        people: pd.DataFrame,
        z: pd.DataFrame,
        unplaced: pd.DataFrame,
    ) -> None:
        self.positions, self.people, self.z = positions, people, z
        self.unplaced = unplaced
        self.backdrop = drawing.Backdrop(saved.template, saved.about["stages"])
        self.common = {
            "about": saved.about,
            "figure_name": saved.figure_name,
            "dots": self.backdrop.dots,
            "radii": self.backdrop.radii(saved.about["noise"]),
            "scale": DIVERGING,
        }

    def _contents(self, numbers: Any) -> Iterator[dict[str, Any]]:
        rows = self.positions.groupby("subject", sort=False).indices
        visits, pixels = _records(self.positions), self.backdrop.pixels(self.positions)
        values, names = self.z.to_numpy(float), list(self.z.columns)
        colours, people = drawing.z_colours(values), _records(self.people)
        measures = ("volume", "thickness")  # thickness comes last, so it wins where both exist
        columns = {
            name.removesuffix(f"_{measure}"): column
            for measure in measures
            for column, name in enumerate(names)
            if name.endswith(f"_{measure}")
        }
        drawn = any(region in columns for region, _ in drawing.brain_paths())
        for number in numbers:
            own, z = rows[people[number]["subject"]], values[number]
            extreme = [c for c in np.argsort(-np.abs(z))[:6] if np.isfinite(z[c])]
            fills = {region: colours[number, column] for region, column in columns.items()}
            yield self.common | {
                "title": f"Person {people[number]['subject']}",
                "person": people[number],
                "visits": [visits[row] | {"at": pixels[row]} for row in own],
                "brain": drawing.brain_paths() if drawn else [],
                "fills": fills,
                "extremes": [(names[column], z[column]) for column in extreme],
            }

    def preview(self) -> str:
        """Give the body of a telling page: that of someone with several scans and a high figure."""
        figure = self.people.filter(["risk", "probability"]).sum(axis="columns")
        content = next(self._contents([(figure * self.people["scans"].between(4, 7)).argmax()]))
        return templates().get_template("person_body.html").render(content, named=True)

    def write(self, folder: Path, banners: list[tuple[str, str]]) -> list[Path]:
        """Write every page and `index.html`, under some banners of a kind and Markdown."""
        folder.mkdir(exist_ok=True)
        top = [(kind, Markup(markdown(text))) for kind, text in banners]
        page, paths = templates().get_template("person.html"), [folder / "index.html"]
        for content in self._contents(range(len(self.people))):
            paths.append(folder / file_name(content["person"]["subject"]))
            paths[-1].write_text(page.render(content, banners=top, named=False), encoding="utf-8")
        people = _records(self.people.assign(file=self.people["subject"].map(file_name)))
        listing = {"people": people, "unplaced": _records(self.unplaced), "banners": top}
        index = templates().get_template("people.html")
        text = index.render(self.common | listing, title="People on the map")
        paths[0].write_text(text, encoding="utf-8")
        return paths
