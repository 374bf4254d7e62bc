# The papers' claims, and where to find our own figure for each.
#
# notebook   the notebook that measures a paper's claims on a reader's own cohort
# main       one of the claims that the paper rests on
# result     the name in a run's results.json
# target     the published value, or the name of a result that must be beaten
# published  what the paper says, where that is no number; the target is then ours
# rule       which values agree: "at least" the target, "at most" the target, or "near" it
# margin     the slack around the target, if not 0.05
# control    a result without signal; if it agrees too, the claim cannot hold
# open       the pages that ask the same question of open data
# other      the pages that give the same result for a different task, and how it differs
# needs      what a reader's run must have done for its task to be the same
cohorts:
  ageing_ants: the ANTs map
  ageing_freesurfer: the FreeSurfer map
  space_oasis2: OASIS-2
  space_paquid: PAQUID
  template_oasis1: OASIS-1
  template_oasis2: OASIS-2
  records_paquid: PAQUID

papers:
  Lamontagne-Caron 2023, the reference map:
    notebook: nomis_reference_embedding
    claims:
      - {claim: The map's first axis follows age, main: true, result: r_age_axis0, rule: at least, target: 0.65, open: &ageing [ageing_ants, ageing_freesurfer]}
      - {claim: Axis 0 and superior frontal thickness, result: r_axis0_superiorfrontal, rule: at most, target: -0.88, open: *ageing}
      - {claim: Axis 0 and supramarginal, result: r_axis0_supramarginal, rule: at most, target: -0.85, open: *ageing}
      - {claim: Axis 0 and inferior parietal, result: r_axis0_inferiorparietal, rule: at most, target: -0.83, open: *ageing}
      - {claim: Axis 0 and rostral middle frontal, result: r_axis0_rostralmiddlefrontal, rule: at most, target: -0.83, open: *ageing}
      - {claim: Axis 0 and caudal middle frontal, result: r_axis0_caudalmiddlefrontal, rule: at most, target: -0.82, open: *ageing}
      - {claim: Axis 0 and superior temporal, result: r_axis0_superiortemporal, rule: at most, target: -0.81, open: *ageing}
      - {claim: Its second axis follows pericalcarine thickness, main: true, result: r_axis1_pericalcarine, rule: at least, target: 0.55, open: *ageing}
      - {claim: Axis 1 and cuneus, result: r_axis1_cuneus, rule: at least, target: 0.48, open: *ageing}
      - {claim: Axis 1 and lingual, result: r_axis1_lingual, rule: at least, target: 0.47, open: *ageing}
      - {claim: Variance of a 3-D map on axis 0, result: variance_axis0, rule: near, target: 0.959, open: *ageing}
      - {claim: Variance of a 3-D map on axis 1, result: variance_axis1, rule: near, target: 0.029, margin: 0.01, open: *ageing}
      - {claim: Variance of a 3-D map on axis 2, result: variance_axis2, rule: near, target: 0.012, margin: 0.01, open: *ageing}
      - {claim: Range of r with age from 5 to 100 neighbours, published: slight, result: r_age_range_over_sweep, rule: at most, target: 0, open: *ageing}
      - claim: The AUC of paths, for MCI converters against stable MCI
        main: true
        result: cv_auc
        rule: at least
        target: 0.72
        needs: &mci [paths from MCI]
        other: &once {ageing_ants: "OASIS-1's patients against controls, one scan each", ageing_freesurfer: "OASIS-1's patients against controls, one scan each"}
      - {claim: Converters in the first cluster, result: risk_first_cluster, rule: at most, target: 0.18, needs: *mci, other: *once}
      - {claim: Converters in the last cluster, result: risk_last_cluster, rule: at least, target: 0.62, needs: *mci, other: *once}

  Lamontagne-Caron 2023, the cohort's own map:
    notebook: adni_space_embedding
    claims:
      - {claim: Converters move further along the first axis, main: true, published: further, result: converter_extra_speed, rule: at least, target: 0, margin: 0, open: [space_oasis2, space_paquid]}
      - claim: The AUC of paths, for MCI converters against stable MCI
        main: true
        result: cv_auc
        rule: at least
        target: 0.80
        needs: *mci
        other: &no_mci {space_oasis2: "three volumes, and no MCI at entry", space_paquid: "cognitive tests, and no MCI"}
      - {claim: That AUC minus the reference map's, result: auc_difference, rule: at least, target: 0.08, needs: [paths from MCI, reference]}
      - {claim: Axis 0 and age, result: r_age_axis0, rule: near, target: 0.4, other: &no_thickness {space_oasis2: three volumes, space_paquid: cognitive tests}}
      - {claim: Axis 1 and age, result: r_age_axis1, rule: near, target: 0.003, other: *no_thickness}
      - {claim: Axis 0 and supramarginal thickness, result: r_axis0_supramarginal, rule: at most, target: -0.81}
      - {claim: Axis 0 and superior temporal, result: r_axis0_superiortemporal, rule: at most, target: -0.76}
      - {claim: Axis 0 and superior frontal, result: r_axis0_superiorfrontal, rule: at most, target: -0.75}
      - {claim: Axis 0 and middle temporal, result: r_axis0_middletemporal, rule: at most, target: -0.74}
      - {claim: Axis 1 and entorhinal, result: r_axis1_entorhinal, rule: at least, target: 0.54}
      - {claim: Converters in the first cluster, result: risk_first_cluster, rule: at most, target: 0.17, needs: *mci, other: *no_mci}
      - {claim: Converters in the last cluster, result: risk_last_cluster, rule: at least, target: 0.68, needs: *mci, other: *no_mci}

  Seo 2019:
    notebook: lle_template
    claims:
      - {claim: "The map bends into a V, by the share that a parabola explains", main: true, published: a V by eye, result: bend_lle, rule: at least, target: 0.5, margin: 0, control: bend_one_gradient, open: &oasis [template_oasis1, template_oasis2]}
      - {claim: The map of second visits agrees with the first, published: alike by eye, result: procrustes_visit2, rule: at least, target: 0.5, margin: 0, open: [template_oasis2]}
      - {claim: Converters move faster towards the disease side, main: true, published: shown in examples, result: rate_difference, rule: at least, target: 0, margin: 0, open: [template_oasis2]}
      - {claim: Accuracy with two LLE features, main: true, result: accuracy_lle, rule: at least, target: 0.83, other: &milder {template_oasis1: milder patients, template_oasis2: milder patients}}
      - {claim: Accuracy with the full features, result: accuracy_full, rule: at least, target: 0.92, other: *milder}
      - {claim: LLE's AUC minus PCA's, main: true, published: no difference, result: auc_lle_minus_pca, rule: near, target: 0, open: *oasis}
      - {claim: The full features' AUC minus LLE's, published: a gain, result: auc_full_minus_lle, rule: at least, target: 0, margin: 0, open: *oasis}
      - {claim: The AUC that LLE adds to the full features, published: minimal, result: auc_lle_full_minus_full, rule: near, target: 0, open: *oasis}
      - {claim: The AUC of LLE + full minus PCA + full, published: a gain, result: auc_lle_full_minus_pca_full, rule: at least, target: 0, margin: 0, open: *oasis}
      - {claim: PCA dimensions for 90% of the variance, result: dimensions_pca, rule: near, target: 21, margin: 2.1, other: &fewer {template_oasis1: other features, template_oasis2: three volumes}}
      - {claim: Share of features that pass screening, result: share_features_kept, rule: near, target: 0.17, other: *fewer}

  van der Haar 2023:
    notebook: ehr_manifold_comparison
    claims:
      - {claim: "A t-SNE map beats assuming no change, by balanced accuracy in new people", main: true, published: implied by its accuracy, result: tsne_balanced_accuracy, rule: at least, target: unchanged_balanced_accuracy, margin: 0, open: [records_paquid]}
      - {claim: "Its accuracy, with visits held out", main: true, result: tsne_accuracy_as_published, rule: at least, target: 0.9714, control: tsne_accuracy_shuffled, other: &two {records_paquid: "two classes, not eight"}}
      - {claim: Its precision, result: tsne_precision_as_published, rule: at least, target: 0.97, control: tsne_accuracy_shuffled, other: *two}
      - {claim: Its F1 score, result: tsne_f1_as_published, rule: at least, target: 0.97, control: tsne_accuracy_shuffled, other: *two}
      - {claim: Silhouette of DBSCAN on t-SNE, result: tsne_silhouette, rule: at least, target: 0.44, other: *two}
      - {claim: Rand index of DBSCAN on t-SNE, result: tsne_rand, rule: near, target: 0.6, other: *two}
      - {claim: Clusters on t-SNE, result: tsne_clusters, rule: near, target: 10, margin: 1.5, other: *two}
      - {claim: "Subgroups, by the share of variables that differ between clusters", main: true, result: share_variables_differ, rule: at least, target: 0.27, other: {records_paquid: "seven variables, and no MCI"}}
