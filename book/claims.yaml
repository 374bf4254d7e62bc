# The papers' quantitative claims, and where to find our own figure for each.
#
# result     the name in a run's results.json; without one, no run measures the claim
# open       the page that measures it on open data; without one, it needs ADNI
# notebook   the notebook that measures it on a reader's own cohort
# margin     a stricter margin than the rule's, for a value too small for it to fail
# at_most    the published value is an upper bound
# needs      what a reader's run must have done for its figure to be comparable
# expect     for a claim of direction: "positive" (interval above 0) or "none" (interval holds 0)
Lamontagne-Caron 2023, the reference map:
  notebook: nomis_reference_embedding
  claims:
    - {claim: Axis 0 correlates with age, published: 0.65, result: r_age_axis0, open: [ageing_ants, ageing_freesurfer]}
    - {claim: Axis 0 and superior frontal thickness, published: -0.88, result: r_axis0_superiorfrontal, open: [ageing_ants, ageing_freesurfer]}
    - {claim: Axis 0 and supramarginal, published: -0.85, result: r_axis0_supramarginal, open: [ageing_ants, ageing_freesurfer]}
    - {claim: Axis 0 and inferior parietal, published: -0.83, result: r_axis0_inferiorparietal, open: [ageing_ants, ageing_freesurfer]}
    - {claim: Axis 0 and rostral middle frontal, published: -0.83, result: r_axis0_rostralmiddlefrontal, open: [ageing_ants, ageing_freesurfer]}
    - {claim: Axis 0 and caudal middle frontal, published: -0.82, result: r_axis0_caudalmiddlefrontal, open: [ageing_ants, ageing_freesurfer]}
    - {claim: Axis 0 and superior temporal, published: -0.81, result: r_axis0_superiortemporal, open: [ageing_ants, ageing_freesurfer]}
    - {claim: Axis 1 and pericalcarine, published: 0.55, result: r_axis1_pericalcarine, open: [ageing_ants, ageing_freesurfer]}
    - {claim: Axis 1 and cuneus, published: 0.48, result: r_axis1_cuneus, open: [ageing_ants, ageing_freesurfer]}
    - {claim: Axis 1 and lingual, published: 0.47, result: r_axis1_lingual, open: [ageing_ants, ageing_freesurfer]}
    - {claim: "Variance of a 3-D map on axis 0", published: 0.959, result: variance_axis0, open: [ageing_ants, ageing_freesurfer]}
    - {claim: "Variance of a 3-D map on axis 1", published: 0.029, margin: 0.01, result: variance_axis1, open: [ageing_ants, ageing_freesurfer]}
    - {claim: "Variance of a 3-D map on axis 2", published: 0.012, margin: 0.01, result: variance_axis2, open: [ageing_ants, ageing_freesurfer]}
    - {claim: "Range of r with age from 5 to 100 neighbours is slight", published: 0, result: r_age_range_over_sweep, open: [ageing_ants, ageing_freesurfer]}
    - {claim: AUC for MCI converters against stable MCI, published: 0.72, result: cv_auc, needs: [paths from MCI]}
    - {claim: Converters in the first cluster (at most), published: 0.18, at_most: true, result: risk_first_cluster, needs: [paths from MCI]}
    - {claim: Converters in the last cluster, published: 0.62, result: risk_last_cluster, needs: [paths from MCI]}

Lamontagne-Caron 2023, the cohort's own map:
  notebook: adni_space_embedding
  claims:
    - {claim: Converters move further along axis 0, expect: positive, result: converter_extra_speed, open: [space_oasis2, space_paquid]}
    - {claim: AUC for MCI converters against stable MCI, published: 0.80, result: cv_auc, needs: [paths from MCI]}
    - {claim: That AUC exceeds the reference map's, published: 0.08, result: auc_difference, needs: [paths from MCI, reference]}
    - {claim: Axis 0 correlates with age, published: 0.4, result: r_age_axis0}
    - {claim: Axis 1 correlates with age, published: 0.003, result: r_age_axis1}
    - {claim: Axis 0 and supramarginal thickness, published: -0.81, result: r_axis0_supramarginal}
    - {claim: Axis 0 and superior temporal, published: -0.76, result: r_axis0_superiortemporal}
    - {claim: Axis 0 and superior frontal, published: -0.75, result: r_axis0_superiorfrontal}
    - {claim: Axis 0 and middle temporal, published: -0.74, result: r_axis0_middletemporal}
    - {claim: Axis 1 and entorhinal, published: 0.54, result: r_axis1_entorhinal}
    - {claim: Converters in the first cluster (at most), published: 0.17, at_most: true, result: risk_first_cluster, needs: [paths from MCI]}
    - {claim: Converters in the last cluster, published: 0.68, result: risk_last_cluster, needs: [paths from MCI]}

Seo 2019:
  notebook: lle_template
  claims:
    - {claim: Accuracy with the full features, published: 0.92, result: accuracy_full, open: [template_oasis1]}
    - {claim: Accuracy with two LLE features, published: 0.83, result: accuracy_lle, open: [template_oasis1]}
    - {claim: LLE and PCA have the same AUC (p = 0.27), expect: none, result: auc_lle_minus_pca, open: [template_oasis1]}
    - {claim: The full features beat LLE's two, expect: positive, result: auc_full_minus_lle, open: [template_oasis1]}
    - {claim: LLE adds nothing to the full features, expect: none, result: auc_lle_full_minus_full, open: [template_oasis1]}
    - {claim: LLE + full beats PCA + full, expect: positive, result: auc_lle_full_minus_pca_full, open: [template_oasis1]}
    - {claim: Its features pass screening, published: 1, result: share_paper_features_kept, open: [template_oasis1]}
    - {claim: PCA dimensions for 90% of the variance, published: 21, result: dimensions_pca, open: [template_oasis1]}
    - {claim: LLE dimensions for 90% of the variance, published: 9, result: dimensions_lle, open: [template_oasis1]}
    - {claim: Converters move towards the disease side, expect: positive, result: rate_difference, open: [template_oasis2]}
    - {claim: Share of features that pass screening (59 of 346), published: 0.17, result: share_features_kept}

van der Haar 2023:
  notebook: ehr_manifold_comparison
  claims:
    - {claim: "Accuracy of an SVM on t-SNE, visits held out", published: 0.9714, result: tsne_accuracy_as_published, open: [records_paquid]}
    - {claim: "Its precision", published: 0.97, result: tsne_precision_as_published, open: [records_paquid]}
    - {claim: "Its F1 score", published: 0.97, result: tsne_f1_as_published, open: [records_paquid]}
    - {claim: Silhouette of DBSCAN on t-SNE, published: 0.44, result: tsne_silhouette, open: [records_paquid]}
    - {claim: Rand index of DBSCAN on t-SNE, published: 0.6, result: tsne_rand, open: [records_paquid]}
    - {claim: Clusters on t-SNE, published: 10, result: tsne_clusters}
    - {claim: Share of variables that differ between sub-clusters (12 of 44), published: 0.27, result: share_variables_differ}
