"""The object through which a notebook shows and records what it finds."""

import hashlib
import json
import logging
import math
import os
import re
import sys
from collections.abc import Iterable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

import altair
import numpy as np
import pandas as pd
from IPython.display import display
from threadpoolctl import threadpool_limits

from morpho_utils.cache import code_digest, versions
from morpho_utils.charts.theme import CONFIG, to_spec
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.manifest import entries
from morpho_utils.evaluation.metrics import Estimate
from morpho_utils.publish import privacy
from morpho_utils.publish.pages import MIME, markdown, plain
from morpho_utils.publish.parameters import PATH_PARAMETERS, check_parameters, parameters_of

LABELS = {"simulated": "Simulated", "open": "Real, open", "restricted": "Restricted"}


def _draw_offline() -> None:
    """Have any Altair chart that a reader adds draw in the theme, with no network."""
    altair.theme.register("morpho", enable=True)(lambda: {"config": CONFIG})
    altair.renderers.register("morpho", lambda spec, **_: {MIME: spec, "text/plain": "A chart"})
    altair.renderers.enable("morpho")
    altair.data_transformers.disable_max_rows()


def _one_blas_thread() -> None:
    """Our matrices are narrow: threads only wait for each other, and change the last digits."""
    import_module("scipy.linalg")  # it brings its own BLAS, which must be loaded to be limited
    threadpool_limits(1, user_api="blas")


class Run:
    """Check a notebook's parameters, then show its outputs and write its folder.

    Every output is private unless it is passed `share`. A shareable run shows only those, with
    small counts removed.

    Parameters
    ----------
    notebook : str
    namespace : dict
        The notebook's `globals()`.
    """

    def __init__(self, notebook: str, namespace: dict[str, Any]) -> None:
        names = list(parameters_of(notebook))
        for cell in namespace.get("In", []):
            if cell.startswith("# Parameters\n"):  # papermill's own cell may hold unknown names
                names += re.findall(r"^(\w+) = ", cell, flags=re.MULTILINE)
        self.notebook = notebook
        self.parameters = check_parameters(notebook, {name: namespace[name] for name in names})
        namespace.update(self.parameters)
        self.folder = Path(os.environ.get("MORPHO_OUT") or Path("morpho-results", notebook))
        self.shareable = os.environ.get("MORPHO_SHAREABLE") == "1"
        self.private = False
        self.cohorts: list[Cohort] = []
        self.maps: list[tuple[dict[str, str], str]] = []
        self.banners: list[tuple[str, str]] = []
        self.results: dict[str, Estimate] = {}
        self.meanings: dict[str, str] = {}
        self.design: list[str] = []  # what was asked, for the scorecard to compare like with like
        self.folder.mkdir(parents=True, exist_ok=True)
        _draw_offline()
        _one_blas_thread()
        log = logging.getLogger("morpho")
        log.setLevel(logging.INFO)
        log.handlers = [logging.StreamHandler(sys.stdout)]

    def _show(self, content: str, share: bool, **facts: Any) -> None:
        if share or not self.shareable:
            metadata = {"morpho": {"share": share, **facts}}
            display({"text/html": content}, metadata=metadata, raw=True)

    def mark_private(self) -> None:
        """Close the run's folder, and say so, because it will hold restricted data."""
        if not self.private and not self.shareable:
            privacy.make_private(self.folder)
            self._banner(
                "private",
                "**Private.** This page and its folder hold participant-level data, even inside "
                "figures and saved maps. Do not publish them. "
                "`morpho run --shareable` makes a version with aggregates only.",
            )
        self.private = True

    def _banner(self, kind: str, text: str) -> None:
        self.banners.append((kind, text))
        self._show(f'<div class="morpho-banner {kind}">{markdown(text)}</div>', True, role="banner")

    def uses(self, *cohorts: Cohort) -> None:
        """Record the cohorts behind this run, and show what kind of data they are."""
        for cohort in cohorts:
            if cohort.kind == "restricted":
                self.mark_private()
            self.cohorts.append(cohort)
            left_out = f" {self.count(len(cohort.excluded))} rows were left out on reading."
            self._banner(
                cohort.kind,
                f"**{LABELS[cohort.kind]} data** (`{cohort.name}`): {self.count(cohort.n_people)} "
                f"people, {self.count(len(cohort.table))} visits."
                f"{left_out if len(cohort.excluded) else ''} "
                f"{'' if cohort.kind == 'restricted' else cohort.credit}",
            )

    def uses_map(self, about: Mapping[str, Any], file: str = "") -> None:
        """Record a saved map by its `about`, and show what kind of data it rests on."""
        kinds = dict(about["cohorts"])
        digest = hashlib.sha256(Path(file).expanduser().read_bytes()).hexdigest() if file else ""
        self.maps.append((kinds, digest))
        if "restricted" in kinds.values():
            self.mark_private()
        if "simulated" in kinds.values():
            warning = (
                "It rests on invented people, so its places and risks say nothing of real ones."
            )
            self._banner("simulated", f"**Simulated map.** {warning} {about['credit']}")
        else:
            self._banner(
                "open", f"**Map of real people** ({plain(', '.join(kinds))}). {about['credit']}"
            )

    def quotes(self, runs: Iterable[Mapping[str, Any]]) -> None:
        """Carry the credits and the privacy of other runs, whose `results.json` this one uses."""
        sources = [run["provenance"] for run in runs]
        if any(source["private"] for source in sources):
            self.mark_private()
        names = {n for source in sources for n, kind in source["cohorts"].items() if kind == "open"}
        credits = dict.fromkeys(entries()[name].credit for name in sorted(names))
        if credits:
            self._banner("open", f"**Real, open data.** {' '.join(credits)}")

    def label(self, *cohorts: Cohort) -> str:
        """Say what these cohorts are, or by default all that the run uses, to end a caption."""
        names: dict[str, list[str]] = {}
        for cohort in cohorts or self.cohorts:
            names.setdefault(cohort.kind, []).append(cohort.name)
        words = {"simulated": "simulated data", "open": "real data ({})", "restricted": "your data"}
        parts = [words[kind].format(", ".join(dict.fromkeys(n))) for kind, n in names.items()]
        text = " and ".join(parts)
        if not cohorts and any("simulated" in kinds.values() for kinds, _ in self.maps):
            text += " on a simulated map"
        return text[:1].upper() + text[1:]

    def setting(self, name: str, cohort: Cohort, otherwise: Any) -> Any:
        """Give a parameter's value; left at "auto", the cohort's default or else `otherwise`."""
        value = self.parameters[name]
        return cohort.defaults.get(name, otherwise) if value == "auto" else value

    def count(self, n: float) -> str:
        """Write a count of people or visits for prose. A shareable run rounds it."""
        return privacy.rounded_count(n) if self.shareable else f"{int(n):,}"

    def say(self, text: str, *, share: bool = False) -> None:
        """Show computed prose, in Markdown. Pass users' text through `plain` first."""
        self._show(f'<div class="morpho-say">{markdown(text)}</div>', share)

    def _caption(self, caption: str, data: str | None) -> str:
        label = self.label() if data is None else data
        return markdown(caption + (f" *{label}.*" if label else ""), inline=True)

    def table(
        self,
        table: pd.DataFrame,
        name: str,
        caption: str | None = None,
        *,
        share: bool = False,
        data: str | None = None,
        decimals: int = 2,
    ) -> None:
        """Save `tables/NAME.csv`, and show its first 40 rows if there is a caption.

        `data` replaces the label of the data at the end of the caption.
        """
        if self.shareable and not share:
            return
        table = privacy.vet_table(table) if self.shareable else table
        privacy.write_csv(table, self.folder / "tables" / f"{name}.csv")
        if caption is not None:
            more = f" The first 40 rows of `tables/{name}.csv`." if len(table) > 40 else ""
            counts = dict.fromkeys(table.select_dtypes("integer"), "{:,}".format)
            p_value = {"p": lambda p: f"{p:.3f}" if p >= 0.001 else "< 0.001"}
            cells = table.head(40).to_html(
                formatters=counts | p_value,
                index=False,
                border=0,
                na_rep="–",
                float_format=lambda x: f"{x:z,.{decimals}f}",
            )
            self._show(
                f'<figure class="morpho-table"><div>{cells}</div>'
                f"<figcaption>{self._caption(caption + more, data)}</figcaption></figure>",
                share,
            )

    def figure(
        self, chart: Any, caption: str, *, alt: str, share: Any = False, data: str | None = None
    ) -> None:
        """Show a chart with its caption and alternative text.

        `share` is True for a chart of aggregates, or another chart to share in this one's place.
        """
        if self.shareable:
            if share is False:
                return
            if share is not True:
                chart, caption = (
                    share,
                    f"{caption} **For sharing, only groups of five or more are drawn.**",
                )
        spec = to_spec(chart, privacy.vet_chart_data if self.shareable else None)
        tables = [rows for rows in spec.get("datasets", {}).values() if isinstance(rows, str)]
        if self.shareable and tables and all(rows.count("\n") < 2 for rows in tables):
            return self.say("A figure is left out here: all its groups are too small.", share=True)
        shared = share is True or self.shareable
        facts = {"share": shared, "alt": alt, "caption": self._caption(caption, data)}
        display({MIME: spec, "text/plain": alt}, metadata={"morpho": facts}, raw=True)
        self._show(f"<p>{facts['caption']}</p>", shared, role="caption")

    def page(self, content: str) -> None:
        """Show HTML that one of our templates made. It is never shared."""
        self._show(content, False)

    def result(self, name: str, estimate: Estimate, meaning: str = "") -> Estimate:
        """Record an estimate in `results.json`. Its `meaning` says what it measures."""
        few = privacy.is_small_share(estimate.value, estimate.people)
        if not (self.shareable and (few or estimate.people < privacy.SMALLEST)):
            self.results[name], self.meanings[name] = estimate, meaning
        return estimate

    def save_map(self, saved: Any) -> None:
        """Write `map.npz`. A shareable run has none, since a map holds its training rows."""
        if not self.shareable:
            saved.save(self.folder / "map.npz")

    def _public(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        own = [*PATH_PARAMETERS, "subject"] if self.shareable else []
        return {
            name: "(private)" if name in own and value not in ("", "none", *entries()) else value
            for name, value in parameters.items()
        }

    def finish(self, methods: str, *, headline: str = ".*") -> None:
        """Write `results.json` and `methods.md`.

        `methods` says what was done, with DOIs. The report opens with the results that have a
        meaning and whose names match the pattern `headline`.
        """
        parameters, libraries = self._public(self.parameters), versions()
        settings = ", ".join(
            plain(f"{name} = {value}")
            for name, value in parameters.items()
            if name not in PATH_PARAMETERS and value != ""
        )
        data = "; ".join(
            f"{c.name} ({LABELS[c.kind].lower()}; {self.count(c.n_people)} people, "
            f"{self.count(len(c.table))} visits)"
            for c in self.cohorts
        )
        named = ("morpho", "python", "scikit-learn", "statsmodels", "umap-learn", "opentsne")
        paragraph = (
            f"{methods} {f'Data: {data}. ' if data else ''}Parameters: {settings or 'none'}. "
            f"Software: {', '.join(f'{name} {libraries[name]}' for name in named)}."
        )
        (self.folder / "methods.md").write_text(paragraph + "\n", encoding="utf-8")
        self._show(f'<div class="morpho-say">{markdown(paragraph)}</div>', True, role="methods")
        provenance = {
            "notebook": self.notebook,
            "parameters": parameters,
            "data": self.label(),
            "cohorts": {c.name: c.kind for c in self.cohorts},
            "maps": [{"cohorts": kinds, "sha256": digest} for kinds, digest in self.maps],
            "private": self.private and not self.shareable,
            "shareable": self.shareable,
            "design": self.design,
            "meanings": self.meanings,
            "headline": [n for n, m in self.meanings.items() if m and re.fullmatch(headline, n)],
            "versions": libraries,
            "code": code_digest(),
            "inputs": [{"cohort": c.name, "sha256": self._hashes(c)} for c in self.cohorts],
        }
        results = {
            name: {
                k: np.asarray(v).item() if math.isfinite(v) else None for k, v in vars(e).items()
            }
            for name, e in self.results.items()
        }
        text = json.dumps({"results": results, "provenance": provenance}, indent=2)
        (self.folder / "results.json").write_text(text + "\n", encoding="utf-8")
        if provenance["private"]:
            privacy.make_private(self.folder)

    def _hashes(self, cohort: Cohort) -> Mapping[str, str]:
        if not self.shareable:
            return dict(cohort.hashes)
        together = "".join(sorted(cohort.hashes.values()))  # a file's name may hold an ID
        return {"all files": hashlib.sha256(together.encode()).hexdigest()}


def check(answer: Any, expected: Any, *, hint: str, tolerance: float = 1e-6) -> None:
    """Check an exercise's answer: numbers within a tolerance, anything else exactly."""
    if answer is ...:
        raise AssertionError("Replace the ... with your answer, then run this cell again.")
    if np.issubdtype(np.asarray(expected).dtype, np.number):
        same_shape = np.shape(answer) == np.shape(expected)
        right = same_shape and np.allclose(answer, expected, rtol=0, atol=tolerance)
    else:
        right = np.array_equal(answer, expected)
    if not right:
        raise AssertionError(f"Not yet. {hint}")
    display({"text/html": "<p>✓ Correct.</p>"}, raw=True)
