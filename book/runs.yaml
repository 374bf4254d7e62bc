# The lessons of notebooks/lessons, in the order in which they are taught.
lessons:
  - the_disease
  - honest_scores
  - making_a_map
  - how_embeddings_mislead
  - normal_for_whom
  - paths_to_risks
  - lle_from_weights
  - finding_clusters
  - change_within_a_person
  - leaving_and_dying
  - linked_charts
  - three_leaks

# Which analysis runs with which parameters. A page with a title is shown as a report: results and
# captions, under its intro. Any other page is shown with its code.
#
# Pages start in this order, two at a time. The slowest comes first, then those that need no UMAP,
# so that there is work to do while numba compiles. The last waits for all the others.
pages:
  ehr_manifold_comparison: {notebook: ehr_manifold_comparison}
  lle_template: {notebook: lle_template}
  progression_map: {notebook: progression_map}
  cohort_check: {notebook: cohort_check}
  normative_scores: {notebook: normative_scores}
  compare_groups: {notebook: compare_groups}
  nomis_reference_embedding: {notebook: nomis_reference_embedding}
  does_it_predict: {notebook: does_it_predict}
  adni_space_embedding: {notebook: adni_space_embedding}
  person_report: {notebook: person_report}

  headlines:
    notebook: headlines
    needs: [open-lifespan, oasis1, paquid]
    title: How firm are the findings?
    intro: >-
      A map depends on its seed, and a score on how people fell into folds. One fit is therefore too
      frail for a headline. Each finding of the [front page](index) is refitted here, with one seed
      after another, until the mean is steady to 0.01. Its interval then covers both the luck of who
      was in the cohort and the luck of one fit.
  norms_lifespan:
    notebook: normative_scores
    parameters:
      cohort: open-lifespan
      curves: lh_entorhinal_thickness,lh_precentral_thickness
    title: Growth charts of the cortex in IXI and OASIS-1
    intro: >-
      [Normative scores](normative_scores) for real, healthy adults from four sites, measured with
      ANTs. Everyone is a control, so every score comes from a model that never saw that person.
  groups_oasis2:
    notebook: compare_groups
    parameters: {cohort: oasis2}
    title: Differences and slopes in OASIS-2
    intro: >-
      [The plain comparison](compare_groups) on real repeated scans: the hippocampi, and the share
      of the skull that the brain fills (nWBV). People are grouped by their first Clinical Dementia
      Rating. OASIS calls 0.5 very mild dementia; we file it under MCI.
  ageing_ants:
    notebook: nomis_reference_embedding
    parameters: {reference: open-lifespan, cohort: oasis1, sweep_step: 5}
    title: The ageing map in IXI and OASIS-1
    intro: >-
      The [ageing map](nomis_reference_embedding) again, on real brains measured with ANTs.
      Healthy adults from four sites make the map. OASIS-1 scanned most people once, so there are
      no paths: people with a Clinical Dementia Rating (CDR) of 0.5 or more are compared with
      controls of their age. OASIS calls 0.5 very mild dementia; we file it under MCI. The controls
      are also in the reference, and are placed without their own scans.
  ageing_freesurfer:
    notebook: nomis_reference_embedding
    parameters: {reference: ixi-freesurfer, cohort: oasis1, sweep_step: 5}
    title: The ageing map under FreeSurfer
    intro: >-
      Does the ageing axis depend on the software? Here the map is made from IXI as measured by
      FreeSurfer, the paper's own program, with image quality in the normative model. OASIS-1 was
      measured by ANTs, whose millimetres are different, and is brought onto this map by its own
      healthy controls. That only partly works: ANTs thickness falls faster with age, so these old
      people crowd the map's right end, and the atlas does worse than on the ANTs map. Use a
      reference from your own software.
  space_paquid:
    notebook: adni_space_embedding
    parameters: {cohort: paquid}
    title: A map of cognitive tests in PAQUID
    intro: >-
      The [patients' map](adni_space_embedding) on older French adults who were followed for up to
      twenty years. There are no scans. The map reads three tests (MMSE, BVRT for visual memory,
      IST for word fluency), depressive symptoms (CESD) and dependency (HIER). PAQUID has no MCI
      stage, so CN means not demented. Such tests inform the diagnosis, so recognising dementia
      from them is partly circular; [the forecast](predict_paquid) is the fairer test.
  space_oasis2:
    notebook: adni_space_embedding
    parameters: {cohort: oasis2, features: "Left-Hippocampus,Right-Hippocampus,nWBV"}
    title: Brain volumes in OASIS-2
    intro: >-
      The [patients' map](adni_space_embedding) on real repeated scans, with only three
      measurements: the two hippocampi and whole-brain volume (nWBV). Few people went from a CDR of
      0 to 0.5 or more, so this page shows, above all, how little a small cohort can settle.
  template_oasis1:
    notebook: lle_template
    parameters: {cohort: oasis1}
    title: The LLE template in OASIS-1
    intro: >-
      The [LLE template](lle_template) on real people aged 60 and over: a CDR of 0 against the rest.
      Most of the patients have a CDR of 0.5, milder than the paper's, which makes the task harder.
  template_oasis2:
    notebook: lle_template
    parameters: {cohort: oasis2}
    title: Progression on the template in OASIS-2
    intro: >-
      The [LLE template](lle_template) on real repeated scans. With only three measurements, LLE has
      little to reduce, but the paths and rates are those of real people.
  records_paquid:
    notebook: ehr_manifold_comparison
    parameters: {cohort: paquid}
    title: Seven maps of PAQUID's records
    intro: >-
      The [comparison of maps](ehr_manifold_comparison) on real visits. PAQUID records far less than
      ADNI, and has one transition only: from not demented (CN) to dementia.
  progression_paquid:
    notebook: progression_map
    parameters: {cohort: paquid}
    title: Stage and pace in PAQUID
    intro: >-
      The [map of stage and pace](progression_map) on real people, from three tests (MMSE, BVRT for
      visual memory, IST for word fluency), depressive symptoms (CESD) and dependency (HIER). Five
      measurements leave a map little to simplify, so the test is whether two numbers lose
      anything. CN means not demented. Deaths are not in this file, so risks leave them out.
  progression_oasis2:
    notebook: progression_map
    parameters: {cohort: oasis2, features: "Left-Hippocampus,Right-Hippocampus,nWBV"}
    title: Stage and pace in OASIS-2
    intro: >-
      The [map of stage and pace](progression_map) on real repeated scans, with only the two
      hippocampi and whole-brain volume (nWBV). No open cohort has repeated regional scans, so the
      gain that simulation shows for those is unconfirmed.
  predict_paquid:
    notebook: does_it_predict
    parameters: {cohort: paquid}
    title: Forecasting dementia in PAQUID
    intro: >-
      The [audit](does_it_predict) on real people. From five tests and questionnaires at one visit
      and those before it, who will have dementia within five years?
  predict_deaths:
    notebook: does_it_predict
    parameters: {cohort: paquid-deaths, features: none}
    title: Dementia and death in PAQUID
    intro: >-
      The [audit](does_it_predict) on another sample of PAQUID, which has deaths and no test scores.
      There is nothing to map, so it stops at the risk from age: the chance of dementia within ten
      years, before dying.
  predict_oasis2:
    notebook: does_it_predict
    parameters: {cohort: oasis2, features: "Left-Hippocampus,Right-Hippocampus,nWBV"}
    title: The ladders in OASIS-2
    intro: >-
      The [audit](does_it_predict) on real scans. OASIS-2 has too few conversions for a forecast,
      but it is the one open cohort on which all three papers' protocols can be repaired in turn.
  new_site:
    notebook: new_site
    parameters: {reference: ixi-freesurfer}
    title: A new scanner
    intro: >-
      How many healthy people must you scan before a [saved map](person_report) suits your site?
      Each of IXI's three London hospitals is left out in turn. Norms are learnt from the other two,
      adapted with a few of the left-out site's people, and judged on the rest, whose mean z-score
      should be zero in every region. The error is how far those means are from zero, beyond chance.

  replication: {notebook: replication, parameters: {runs: runs, book_url: ./}}

# Added by `morpho build --cohort`, with aggregates only.
own cohort:
  your_cohort_check: {notebook: cohort_check, title: What was read}
  your_normative_scores: {notebook: normative_scores, title: Z-scores and centiles}
  your_compare_groups: {notebook: compare_groups, title: The groups compared}
  your_progression_map: {notebook: progression_map, title: Stage and pace}
  your_nomis_reference_embedding:
    notebook: nomis_reference_embedding
    parameters: {reference: ixi-freesurfer}
    title: On a map of healthy ageing
  your_adni_space_embedding:
    notebook: adni_space_embedding
    parameters: {reference: ixi-freesurfer}
    title: On its own map
  your_lle_template: {notebook: lle_template, title: The LLE template}
  your_ehr_manifold_comparison: {notebook: ehr_manifold_comparison, title: Seven maps of the record}
  your_does_it_predict: {notebook: does_it_predict, title: The forecast}
