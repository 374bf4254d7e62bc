format: jb-book
root: index
parts:
  - caption: Getting started
    chapters:
      - file: install
  - caption: What is measured, and how is it scored?
    chapters:
      - file: the_disease
      - file: honest_scores
      - file: compare_groups
  - caption: What can a map show?
    chapters:
      - file: making_a_map
      - file: how_embeddings_mislead
  - caption: Is this brain normal?
    chapters:
      - file: normal_for_whom
      - file: normative_scores
      - file: new_site
  - caption: Does a path tell the risk?
    chapters:
      - file: paths_to_risks
      - file: nomis_reference_embedding
      - file: adni_space_embedding
      - file: case_ageing
  - caption: How far along is the disease?
    chapters:
      - file: lle_from_weights
      - file: lle_template
      - file: case_template
  - caption: Are there subtypes?
    chapters:
      - file: finding_clusters
      - file: ehr_manifold_comparison
      - file: case_records
  - caption: How fast is a person changing?
    chapters:
      - file: change_within_a_person
      - file: progression_map
  - caption: Who will fall ill?
    chapters:
      - file: leaving_and_dying
      - file: does_it_predict
      - file: case_forecast
  - caption: Will the result stand up?
    chapters:
      - file: linked_charts
      - file: three_leaks
      - file: headlines
      - file: replication
      - file: which_method
  - caption: Your own data
    chapters:
      - file: your_data
      - file: cohort_check
      - file: running
      - file: person_report
      - file: sharing
      - file: figures
  - caption: Teaching
    chapters:
      - file: teaching
      - file: workshop
  - caption: Reference
    chapters:
      - file: commands
      - file: parameters
      - file: api
      - file: performance
      - file: code
      - file: glossary
      - file: credits
  - caption: "Appendix: full reports on real data"
    chapters:
      - file: norms_lifespan
      - file: groups_oasis2
      - file: ageing_ants
      - file: ageing_freesurfer
      - file: space_paquid
      - file: space_oasis2
      - file: template_oasis1
      - file: template_oasis2
      - file: records_paquid
      - file: progression_paquid
      - file: progression_oasis2
      - file: predict_paquid
      - file: predict_deaths
      - file: predict_oasis2
