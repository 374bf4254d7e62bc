"""Write one printable page per person, and an index of them."""

import hashlib
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from morpho_utils.charts import person as drawing
from morpho_utils.charts.geometry import ellipses
from morpho_utils.charts.labels import region_name
from morpho_utils.charts.theme import SIGNED, signed_colours
from morpho_utils.data.brain_features import brain_features
from morpho_utils.publish.pages import STATIC, markdown, templates

MOST_NAMED = 6
Z_LIMIT = 3  # the ends of the brain's colours
FAR = 3  # a scan whose typical region is this many SDs from healthy is probably at fault


def file_name(subject: str) -> str:
    """Name a person's page. Any ID gives a safe name, and no two give the same."""
    readable = re.sub(r"[^A-Za-z0-9]+", "-", subject).strip("-")[:40]
    return f"person-{readable}-{hashlib.sha256(subject.encode()).hexdigest()[:8]}.html"


def centile(z: float) -> str:
    """Write a z-score as a centile. Norms are not to be trusted further into the tails.

    Examples
    --------
    >>> centile(-3), centile(-2), centile(0), centile(-1.2)
    ('below 1st', '2nd', '50th', '12th')
    """
    share = 50 * math.erfc(-z / math.sqrt(2))
    if not 1 <= share <= 99:
        return "below 1st" if share < 1 else "above 99th"
    n = round(share)
    return f"{n}{'th' if n // 10 == 1 else {1: 'st', 2: 'nd', 3: 'rd'}.get(n % 10, 'th')}"


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _listed(gaps: str) -> str:
    names = [region_name(name) for name in gaps.split(", ")]
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _in_handy_units(series: Any) -> tuple[float, str]:
    """Give the factor and the unit in which to show a measurement: radiologists read cm³."""
    return (1e-3, "cm³") if series.unit == "mm³" else (1.0, series.unit)


class PersonPages:
    """The pages of some people, who may have been placed on a saved map.

    Parameters
    ----------
    saved : SavedMap or None
    positions : DataFrame
        From `SavedMap.place`. Without a map: `subject`, `age` and `diagnosis`.
    people, z, unplaced, facts, growth, sources, axes, fan
        The fields of `studies.sheet.Readings`.
    """

    def __init__(
        self,
        saved: Any,
        positions: pd.DataFrame,
        people: pd.DataFrame,
        z: pd.DataFrame,
        unplaced: pd.DataFrame,
        facts: pd.DataFrame,
        growth: Sequence[Any],
        sources: Any,
        axes: Any = None,
        fan: Any = None,
    ) -> None:
        self.positions, self.people, self.z, self.unplaced = positions, people, z, unplaced
        self.growth, self.fan = growth, fan
        facts = facts.reindex(columns=["sex", "date", "version"]).set_axis(positions.index)
        self.visits = positions.assign(**facts)
        self.visits["date"] = pd.to_datetime(facts["date"]).dt.strftime("%Y-%m-%d")
        kinds = saved.kinds if saved else set()
        self.backdrop = saved and drawing.Backdrop(saved.template, saved.about["stages"])
        self.about = saved and saved.about
        credits = " ".join(dict.fromkeys(filter(None, sources.credits)))
        self.common = {
            "about": self.about,
            "figure_name": saved and saved.figure_name,
            "axes": axes,
            "scan": "visit" if saved and not brain_features(saved.features) else "scan",
            "dots": saved and self.backdrop.dots,
            "ramp": SIGNED,
            "sources": sources,
            "credits": Markup(markdown(credits, inline=True)),
            "private": "restricted" in {sources.kind, *kinds},
            "simulated_map": "simulated" in kinds,
            "sheet_style": Markup((STATIC / "person.css").read_text(encoding="utf-8")),
        }

    def _rings(self) -> np.ndarray | None:
        if "stage_sd" in self.positions:
            return ellipses(self.positions, 24)
        if not self.about or self.about["noise"] is None:
            return None
        across, up = self.about["noise"]  # between two scans of an unchanged brain
        places = self.positions[["x", "y"]].set_axis(["stage", "pace"], axis="columns")
        return ellipses(places.assign(stage_sd=across, pace_sd=up, correlation=0), 24)

    def _panels(self, number: int, own: np.ndarray, ages: np.ndarray) -> Iterator[dict[str, Any]]:
        for one in self.growth:
            factor, unit = _in_handy_units(one)
            values, z, curves = factor * one.values[own], one.z[number], factor * one.curves[number]
            yield {
                "name": region_name(one.feature),
                "unit": unit,
                "value": None if np.isnan(values[-1]) else values[-1],
                "centile": None if np.isnan(z) else centile(z),
                "unusual": not 5 <= one.centile[number] <= 95,
                "span": one.span,
                "beyond": not one.span[0] <= ages[-1] <= one.span[1],
            } | drawing.growth_plot(ages, values, one.ages[number], curves, large=not self.about)

    def _forecast(self, number: int, own: np.ndarray, ages: np.ndarray) -> dict[str, Any] | None:
        if self.fan is None or np.isnan(self.fan.bands[number]).any():
            return None
        factor, unit = _in_handy_units(self.fan)
        bands, years = factor * self.fan.bands[number], self.fan.years
        said = {"name": region_name(self.fan.feature), "unit": unit, "years": years[-1]}
        plot = drawing.fan_plot(ages, factor * self.fan.values[own], years, bands)
        return said | plot | {"last": bands[-1]}

    def _contents(self, numbers: Any) -> Iterator[dict[str, Any]]:
        rows = self.positions.groupby("subject", sort=False).indices
        visits, people, rings = _records(self.visits), _records(self.people), self._rings()
        values, names = self.z.to_numpy(float), list(self.z.columns)
        colours, ages = signed_colours(values, Z_LIMIT), self.positions["age"].to_numpy(float)
        measures = ("volume", "thickness")  # thickness comes last, so it wins where both exist
        columns = {
            name.removesuffix(f"_{measure}"): column
            for measure in measures
            for column, name in enumerate(names)
            if name.endswith(f"_{measure}")
        }
        drawn = any(region in columns for region, _ in drawing.brain_paths())
        xy = self.positions.reindex(columns=["x", "y"]).to_numpy(float)
        for number in numbers:
            person, z = people[number], values[number]
            own, known = rows[person["subject"]], np.isfinite(z)
            extreme = [c for c in np.argsort(-np.abs(z))[:MOST_NAMED] if known[c]]
            content = self.common | {
                "title": f"Person {person['subject']}",
                "person": person,
                "visits": [visits[row] for row in own],
                "gaps": _listed(person["gaps"]) if person.get("gaps") else "",
                "panels": list(self._panels(number, own, ages[own])),
                "brain": drawing.brain_paths() if drawn else [],
                "fills": {region: colours[number, column] for region, column in columns.items()},
                "extremes": [(region_name(names[c]), z[c], centile(z[c])) for c in extreme],
                "counts": (int((np.abs(z) > 1.96).sum()), int(known.sum())),
                "far": known.sum() >= 10 and np.median(np.abs(z[known])) > FAR,
            }
            if self.backdrop:
                fan = self._forecast(number, own, ages[own]) if person["age_known"] else None
                sound = np.array([not visits[row]["out_of_range"] for row in own])
                around = None if rings is None else rings[:, own]
                content["path"] = self.backdrop.plot(xy[own], sound, around, wide=not fan)
                content["fan"] = fan
            yield content

    def pages(self, *, linked: bool = True) -> Iterator[str]:
        """Give each person's page, with or without a link to the index."""
        page = templates().get_template("person.html")
        for content in self._contents(range(len(self.people))):
            yield page.render(content, named=False, linked=linked)

    def preview(self) -> str:
        """Give the body of a telling page: that of someone with several scans and a high figure."""
        figure = self.people.filter(["risk", "probability"]).sum(axis="columns")
        content = next(self._contents([(figure * self.people["scans"].between(4, 7)).argmax()]))
        return templates().get_template("person_body.html").render(content, named=True)

    def write(self, folder: Path, banners: list[tuple[str, str]]) -> list[Path]:
        """Write every page, and `index.html` under some banners of a kind and Markdown."""
        folder.mkdir(exist_ok=True)
        files = self.people["subject"].map(file_name)
        for name, page in zip(files, self.pages(), strict=True):
            (folder / name).write_text(page, encoding="utf-8")
        listing = {
            "people": _records(self.people.assign(file=files)),
            "unplaced": _records(self.unplaced),
            "banners": [(kind, Markup(markdown(text))) for kind, text in banners],
        }
        index = templates().get_template("people.html")
        text = index.render(self.common | listing, title="People on the map")
        (folder / "index.html").write_text(text, encoding="utf-8")
        return [folder / name for name in ("index.html", *files)]
