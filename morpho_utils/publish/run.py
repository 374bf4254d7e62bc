"""The object through which a notebook shows what it finds, and fills its folder."""

import hashlib
import json
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import altair
import pandas as pd
from IPython.display import display
from markupsafe import Markup
from threadpoolctl import threadpool_limits

from morpho_utils.charts.theme import CONFIG, to_spec
from morpho_utils.data.cohort import Cohort
from morpho_utils.data.manifest import entries
from morpho_utils.errors import MorphoError
from morpho_utils.publish import figures, privacy
from morpho_utils.publish.pages import MIME, markdown, plain
from morpho_utils.publish.people import PersonPages
from morpho_utils.publish.record import LABELS, WITHHELD, Record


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


def _once(credits: list[str]) -> str:
    """Join credits with each sentence once: that of a pooled cohort repeats its parts'."""
    sentences = (s for credit in credits for s in re.split(r"(?<=[\w)]{2}\.) (?=[A-Z])", credit))
    return " ".join(dict.fromkeys(sentences)).strip()


class Run(Record):
    """Check a notebook's parameters, then show its outputs and write its folder.

    Every output is private unless it is passed `share`. A shareable run shows only those, with
    small counts removed.

    Parameters
    ----------
    notebook : str
    namespace : dict
        The notebook's `globals()`.
    headline : str
        The report opens with the results that have a meaning and whose names match this pattern.

    Attributes
    ----------
    words : dict
        Values for the blanks of every sentence and caption, such as the stages' names.
    """

    def __init__(self, notebook: str, namespace: dict[str, Any], *, headline: str = ".*") -> None:
        super().__init__(notebook, namespace, headline)
        self.folder = Path(os.environ.get("MORPHO_OUT") or Path("morpho-results", notebook))
        self._written: set[Path] = set()
        self._figures: dict[tuple, tuple[str, dict]] = {}
        self._credits: list[str] = []
        self._banners: list[tuple[str, str]] = []
        self.folder.mkdir(parents=True, exist_ok=True)
        if "MORPHO_OUT" not in os.environ:  # the next run here may be on restricted data
            (self.folder / ".gitignore").write_text("*\n", encoding="utf-8")
        warnings.filterwarnings("ignore", message="IProgress not found")  # tqdm's, on import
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

    def _banner(self, kind: str, text: str, *credits: str) -> None:
        self._banners.append((kind, " ".join([text, *credits])))
        self._credits += credits
        self._show(f'<div class="morpho-banner {kind}">{markdown(text)}</div>', True, role="banner")

    def uses(self, *cohorts: Cohort) -> None:
        """Record the cohorts behind this run, and show what kind of data they are."""
        for cohort in (cohort for cohort in cohorts if cohort not in self.cohorts):
            if cohort.kind == "restricted":
                self.mark_private()
            self.cohorts.append(cohort)
            text = f"**{LABELS[cohort.kind]} data** (`{cohort.name}`): {self._size(cohort)}."
            if len(cohort.excluded):
                text += self._fill(" Rows left out on reading: {n}.", n=len(cohort.excluded))
            credit = "" if cohort.kind == "restricted" else cohort.credit
            self._banner(cohort.kind, text, credit)
            for note in cohort.notes if cohort.kind == "restricted" else ():
                self.say("{note}", note=note)

    def uses_map(self, about: Mapping[str, Any], file: str = "") -> None:
        """Record a saved map by its `about`, and show what kind of data it rests on."""
        kinds = dict(about["cohorts"])
        digest = hashlib.sha256(Path(file).expanduser().read_bytes()).hexdigest() if file else ""
        if (kinds, digest) in self.maps:
            return
        self.maps.append((kinds, digest))
        if "restricted" in kinds.values():
            self.mark_private()
        if "simulated" in kinds.values():
            warning = (
                "It rests on invented people, so its places and risks say nothing of real ones."
            )
            self._banner("simulated", f"**Simulated map.** {warning}", about["credit"])
        else:
            self._banner(
                "open", f"**Map of real people** ({plain(', '.join(kinds))}).", about["credit"]
            )

    def quotes(self, runs: Iterable[Mapping[str, Any]]) -> None:
        """Carry the credits and the privacy of other runs, whose `results.json` this one uses."""
        sources = [run["provenance"] for run in runs]
        if any(source["private"] for source in sources):
            self.mark_private()
        names = {n for source in sources for n, kind in source["cohorts"].items() if kind == "open"}
        credits = dict.fromkeys(entries()[name].credit for name in sorted(names))
        if credits:
            self._banner("open", "**Real, open data.**", *credits)

    def say(self, text: str, *, share: bool = False, **values: Any) -> None:
        """Show computed prose, in Markdown, with `values` in its blanks as for `str.format`.

        Pass counts, estimates and users' text as `values`: see `privacy.Wording`.
        """
        self._show(f'<div class="morpho-say">{markdown(self._fill(text, **values))}</div>', share)

    def _caption(self, caption: str, data: str | None, values: Mapping[str, Any]) -> str:
        label = self.label() if data is None else data
        caption = self._fill(caption, **values)
        return markdown(caption + (f" *{label}.*" if label else ""), inline=True)

    def _path(self, name: str) -> Path:
        self._written.add(self.folder / name)
        return self.folder / name

    def table(
        self,
        table: pd.DataFrame,
        name: str,
        caption: str | None = None,
        *,
        share: bool | pd.DataFrame = False,
        data: str | None = None,
        decimals: int = 2,
        **values: Any,
    ) -> None:
        """Save `tables/NAME.csv`, and show its first 40 rows if there is a caption.

        `share` is True for a table of aggregates, or a coarser table to share in its place. `data`
        replaces the label of the data at the end of the caption.
        """
        if self.shareable:
            if share is False:
                return
            table = privacy.vet_table(table if share is True else share, decimals)
        table = table.drop(columns="fewest", errors="ignore")
        privacy.write_csv(table, self._path(f"tables/{name}.csv"))
        if caption is not None:
            more = f" The first 40 rows of `tables/{name}.csv`." if len(table) > 40 else ""
            counts = dict.fromkeys(table.select_dtypes("int64"), "{:,}".format)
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
                f"<figcaption>{self._caption(caption + more, data, values)}</figcaption></figure>",
                share is True or self.shareable,
                table=f"tables/{name}.csv",
            )

    def figure(
        self,
        chart: Any,
        caption: str,
        *,
        alt: str,
        share: Any = False,
        data: str | None = None,
        **values: Any,
    ) -> None:
        """Show a chart with its caption and alternative text, and keep it for `figures/`.

        `share` is True for a chart of aggregates, or a coarser chart to share in its place, whose
        `description` then replaces the caption. A shareable run leaves out a chart in which
        anything rests on under five people, since what remained would be another picture. Only a
        chart of `charts.separate` rows loses just those.
        """
        lost: list[tuple[int, int]] = []

        def vet(table: pd.DataFrame) -> pd.DataFrame:
            kept = privacy.vet_chart_data(table)
            lost.append((len(table) - len(kept), len(kept)))
            return kept

        if self.shareable and share is False:
            return
        if self.shareable and share is not True:
            chart = share
        spec = to_spec(chart, vet if self.shareable else None)
        if self.shareable and "description" in spec:
            caption = alt = spec["description"]
        wording, alt = alt, Markup(markdown(self._fill(alt, **values), inline=True)).striptags()
        if any(n_lost for n_lost, _ in lost):
            if "usermeta" not in spec or not all(n_kept for _, n_kept in lost):
                return self.say(
                    f"{WITHHELD.format('figure')} It showed: *{plain(alt)}*", share=True
                )
            caption += " **Whatever rests on fewer than five people is not drawn.**"
        shared = share is True or self.shareable
        facts = {"share": shared, "alt": alt, "caption": self._caption(caption, data, values)}
        same = (facts["caption"], alt, *spec.get("datasets", ()))  # a cell may be run twice
        taken = [name for key, (name, _) in self._figures.items() if key != same]
        facts["name"] = name = figures.file_name(wording, taken)
        self._figures[same] = name, spec
        display({MIME: spec, "text/plain": alt}, metadata={"morpho": facts}, raw=True)
        self._show(f"<p>{facts['caption']}</p>", shared, role="caption")

    def people(self, pages: PersonPages) -> None:
        """Write a page for each person, and show one. None of this is ever shared."""
        if not self.shareable:
            self._written.update(pages.write(self.folder / "people", self._banners))
            self._show(pages.preview(), False)

    @contextmanager
    def optional(self, what: str) -> Iterator[None]:
        """Skip the rest of a block that the cohort cannot support, and say why."""
        try:
            yield
        except MorphoError as lack:  # its message may hold a count too small to share
            why = "The cohort cannot support it." if self.shareable else str(lack)
            self.say(f"**{what} is skipped.** {{why}}", why=why, share=self.shareable)

    def stop_unless(self, possible: bool, reason: str, **values: Any) -> None:
        """End the notebook here, with all that it has found, unless the rest is possible."""
        if not possible:
            self.say(reason, share=True, **values)
            self.finish()
            warnings.filterwarnings("ignore", message="To exit: use")  # IPython's advice
            sys.exit(0)  # which papermill takes for a clean end

    def save_map(self, saved: Any) -> None:
        """Write `map.npz`. A shareable run has none, since a map holds its training rows."""
        if not self.shareable:
            saved.save(self._path("map.npz"))

    def finish(self, methods: str = "") -> None:
        """Write `results.json`, `methods.md` and the figures, in place of an earlier run's.

        `methods` follows the steps given to `did`.
        """
        for pattern in ("map.npz", "tables/*.csv", "people/index.html", "people/person-*.html"):
            for stale in set(self.folder.glob(pattern)) - self._written:
                stale.unlink()
        paragraph = self._methods(methods)
        (self.folder / "methods.md").write_text(paragraph + "\n", encoding="utf-8")
        self._show(f'<div class="morpho-say">{markdown(paragraph)}</div>', True, role="methods")
        if credits := _once(self._credits):
            self._show(f'<div class="morpho-small">{markdown(credits)}</div>', True, role="credits")
        text = json.dumps(self._summary(self._write_figures()), indent=2)
        (self.folder / "results.json").write_text(text + "\n", encoding="utf-8")
        if self.private and not self.shareable:
            privacy.make_private(self.folder)

    def _write_figures(self) -> list[str]:
        figures.remove_earlier(self.folder)
        specs = dict(self._figures.values())
        for name, spec in specs.items():
            figures.write_spec(self.folder, name, spec)
        if "MORPHO_OUT" not in os.environ:  # the command draws them, with one engine for all runs
            figures.write_svgs(self.folder, specs)
        return list(specs)
