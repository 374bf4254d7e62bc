# The design of the simulated studies. Lists of three run CN, MCI, Dementia.
# A figure is published only where a source is named. The others are plausible choices, set against
# descriptive statistics and never against the score of an analysis.

reference: # size, sex and ages: Lamontagne-Caron et al. 2023
  people: 6237
  female: 0.57
  age_quantiles: {0: 18, 0.2: 25, 0.35: 39, 0.5: 56, 0.7: 68, 0.9: 78, 0.99: 89, 1: 100}
  sites: 24
  site_age_correlation: 0.6 # studies recruit different ages, so site and age are confounded
  low_field_sites: 0.2

enrolment: # counts, age, sex, education, APOE4 and marriage: the ADNIMERGE2 enrolment article
  people: 2400
  sites: 60
  closes: 2022-12-31
  phases:
    ADNI1: {opens: 2005-09-01, enrols_years: 2.0, people: [229, 397, 193], smc: 0, emci: 0}
    ADNIGO: {opens: 2009-10-01, enrols_years: 1.3, people: [1, 128, 0], smc: 0, emci: 1}
    ADNI2: {opens: 2011-03-01, enrols_years: 2.5, people: [295, 344, 151], smc: 0.36, emci: 0.52}
    ADNI3: {opens: 2016-10-01, enrols_years: 4.0, people: [378, 244, 74], smc: 0.6, emci: 0.5}
  age: {mean: [71.0, 72.4, 74.6], sd: [7.1, 7.7, 8.0], range: [54, 92]}
  education: {mean: [16.6, 16.0, 15.2], sd: [2.7, 2.9, 3.0], range: [4, 20]}
  female: [0.60, 0.43, 0.44]
  apoe4: [[0.68, 0.28, 0.04], [0.51, 0.39, 0.10], [0.33, 0.47, 0.20]]
  apoe4_amyloid_correlation: 0.5
  apoe4_missing: 0.04
  background:
    ethnicity: {Not Hisp/Latino: 0.945, Hisp/Latino: 0.05, Unknown: 0.005}
    race:
      {White: 0.88, Black: 0.075, Asian: 0.026, More than one: 0.012, Am Indian/Alaskan: 0.002,
       Hawaiian/Other PI: 0.001, Unknown: 0.004}
    marital_status: {Married: 0.72, Widowed: 0.11, Divorced: 0.11, Never married: 0.055, Unknown: 0.005}

visits:
  last_month: 180
  clinic_months: [0, 6] # and every twelfth month; the other half-years are contacts with no tests
  attends_clinic: 0.90
  attends_contact: 0.42
  jitter_days: 20
  dropout_per_year: {base: 0.055, per_severity: 0.095}
  # Part of that drop-out is death, which the study records. It rises with age and with severity.
  deaths_per_year: {at_75: 0.01, doubles_in_years: 7, per_severity: 0.6}
  blank_diagnosis: 0.03
  scanned: {baseline: 0.98, later: 0.68}
  rescanned: 0.012
  rescan_days: [7, 28]
  upgraded_scanner: 0.5 # of those who began at 1.5 T, the share moved to 3 T in later phases
  blocks: # the chance of being measured at baseline, by phase; `later` multiplies it afterwards
    core: {ADNI1: 0.99, ADNIGO: 0.99, ADNI2: 0.99, ADNI3: 0.99, later: 0.98}
    digit: {ADNI1: 0.99, later: 0.98}
    recent: {ADNIGO: 0.98, ADNI2: 0.98, ADNI3: 0.96, later: 0.98}
    csf: {ADNI1: 0.5, ADNIGO: 0.9, ADNI2: 0.88, ADNI3: 0.25, later: 0.25}
    fdg: {ADNI1: 0.5, ADNIGO: 0.98, ADNI2: 0.97, ADNI3: 0.35, later: 0.35}
    pib: {ADNI1: 0.05, later: 1}
    av45: {ADNIGO: 0.98, ADNI2: 0.96, ADNI3: 0.35, later: 0.35}
    fbb: {ADNI3: 0.45, later: 0.2}

course: # severity rises along a logistic curve, from 0 towards the ceiling
  ceiling: 6
  bands: [[0.01, 0.42], [0.5, 1.5], [1.5, 3.1]] # severity at enrolment; stages start at the lows
  beta: [1.2, 1.2] # its distribution within a band
  amyloid_correlation: 0.3 # of severity within a band
  early_mci: 0.38 # the mildest share of MCI, from which EMCI is recruited
  progressing: [0.35, 0.55, 0.90] # those with the most amyloid
  rate: {median: [0.19, 0.26, 0.33], log_sd: 0.4} # logits a year, if progressing
  drift: {mean: 0.01, sd: 0.05} # the same, if not
  rating_sd: 0.11 # a clinician's error, which causes reversions
  reluctance: 0.05 # how far past a threshold the rating must be to change a diagnosis

# Patterns scale severity by brain system and by cognitive domain. As in published subtypes, the
# cortical one spares the hippocampus, is younger, has worse executive function and declines faster.
patterns:
  limbic:
    {share: 0.6, rate: 0.85, age: 1.5, medial: 1.3, temporal: 1.0, association: 0.45,
     memory: 1.15, retention: 1.2, executive: 0.65, glucose: 0.8}
  cortical:
    {share: 0.4, rate: 1.3, age: -2.25, medial: 0.55, temporal: 1.0, association: 1.8,
     memory: 0.78, retention: 0.7, executive: 1.5, glucose: 1.3}

scores: # shares of the variance that severity leaves unexplained
  least_unexplained: 0.55 # as a share of the group's SD
  shares: # amyloid and ability belong to the person; the rest of 1 is the measure's own visit noise
    cognitive: {amyloid: 0.03, ability: 0.15, domain: 0.32, own: 0.12, domain_visit: 0.18}
    glucose: {amyloid: 0.10, ability: 0, domain: 0.75, own: 0, domain_visit: 0}
    amyloid: {amyloid: 0.70, ability: 0, domain: 0, own: 0.26, domain_visit: 0}
    tau: {amyloid: 0.25, ability: 0, domain: 0.68, own: 0.02, domain_visit: 0.04}
  ability_education_correlation: 0.5

brain:
  typical_age: 71
  head: {F: 1410000, M: 1620000, typical: 1500000, log_sd: 0.08, noise: 0.005}
  head_exponent: {thickness: 0.02, area: 0.75, brain: 0.7, fluid: 1.6}
  male_thickness_mm: -0.015
  scan_noise: 0.38 # of a region's SD: an intraclass correlation of 0.85 (PMC8784825)
  whole_scan_mm: 0.012
  site_mm: {overall: 0.03, regional: 0.015}
  low_field_mm: -0.05
  atrophy_log_sd: 0.25 # people differ in how hard each region is hit
  area: {overall_sd: 0.035, regional_sd: 0.08, noise: 0.015, per_year: -0.002, share_of_thinning: 0.7}
  volume_correlation: {tissue: 0.3, sides: 0.5} # shares of variance, between people
  holes: {median: 45, per_year: 0.012, log_sd: 0.5, failed: 3.0, thickness_mm: -0.025}
  qc: {Pass: 0.90, Partial: 0.07, Fail: 0.03}
  failed_noise: 2.5

"null":
  months: [0, 6, 12, 24, 36, 48, 60]
  scanned: 0.9
  stages: [0.36, 0.40, 0.24]
  exchange_per_year: [0.03, 0.05] # share of everyone crossing each way: CN and MCI; MCI and Dementia
  severity: {shape: 4, scale: 0.25}
