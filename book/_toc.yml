format: jb-book
root: index
parts:
  - caption: Background
    chapters:
      - file: the_disease
      - file: how_embeddings_mislead
  - caption: Before any map
    chapters:
      - file: normative_scores
      - file: norms_lifespan
      - file: compare_groups
      - file: groups_oasis2
  - caption: The four methods
    chapters:
      - file: nomis_reference_embedding
      - file: adni_space_embedding
      - file: lle_template
      - file: ehr_manifold_comparison
  - caption: Real people
    chapters:
      - file: ageing_ants
      - file: ageing_freesurfer
      - file: space_paquid
      - file: space_oasis2
      - file: template_oasis1
      - file: template_oasis2
      - file: records_paquid
  - caption: Does it predict?
    chapters:
      - file: does_it_predict
      - file: predict_paquid
      - file: predict_oasis2
      - file: replication
      - file: which_method
  - caption: Your own data
    chapters:
      - file: your_data
      - file: cohort_check
      - file: running
      - file: person_report
      - file: new_site
      - file: sharing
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
