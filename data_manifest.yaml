# Every cohort that can be asked for by name. Morpho downloads the open ones from their owners'
# repositories and never redistributes them. The lines under `tables` are the same form that
# describes your own files: see "Use your own data" in the book.

cohorts:
  simulated:
    title: Simulated memory-clinic cohort, the size of ADNI
    kind: simulated
    terms: &made-here Generated on your computer; no real people.

  simulated-reference:
    title: Simulated healthy adults, the size of the NOMIS reference
    kind: simulated
    terms: *made-here

  simulated-null:
    title: Simulated cohort whose measurements say nothing about diagnosis
    kind: simulated
    terms: *made-here

  open-lifespan:
    title: Healthy adults from IXI and OASIS-1, with ANTs cortical thickness
    kind: open
    terms: IXI, CC BY-SA 3.0; OASIS data use agreement; ANTs tables, Apache-2.0.
    citation: https://brain-development.org/ixi-dataset; doi:10.1162/jocn.2007.19.9.1498
    credit: >-
      Data were provided in part by [IXI](https://brain-development.org/ixi-dataset) (CC BY-SA 3.0)
      and in part by [OASIS](https://www.oasis-brains.org). OASIS-1: Cross-Sectional: Principal
      Investigators: D. Marcus, R. Buckner, J. Csernansky, J. Morris; P50 AG05681, P01 AG03991,
      P01 AG026276, R01 AG021910, P20 MH071616, U24 RR021382. Thickness tables from
      [PaperANTsX](https://github.com/ntustison/PaperANTsX) (Apache-2.0).
    software: ANTs
    notes:
      - &ants ANTs thickness is not on FreeSurfer's scale, and BrainVolume is not eTIV.
      - &young OASIS-1 did not rate its younger adults for dementia; they count as CN.
    keep: {diagnosis: [CN], visit: [MR1]}
    leave_out: &ixi-conflicts
      IXI219: two rows disagree on this person's age
      IXI328: two rows disagree on this person's age and sex
    tables:
      - file: ixi/ants_thickness.csv
        required: true
        columns:
          subject: &ixi-ants-id {from: Subject, pattern: '^(IXI\d+)'}
          site: &ixi-site {from: Subject, pattern: '-(\w+)-'}
          visit: {default: MR1}
          diagnosis: {default: CN}
      - file: ixi/ants_brain_volumes.csv
        columns: {subject: *ixi-ants-id, visit: {default: MR1}, BrainVolume: BrainVolumes}
      - &ixi-people
        file: ixi/age_sex.csv
        ignore: [site]
        columns:
          subject: &ixi-id {from: participant_id, pattern: '(IXI\d+)'}
          sex: {labels: {"1": M, "2": F}}
      - &oasis1-thickness
        file: oasis1/ants_thickness.csv
        required: true
        columns: &oasis1-ids
          subject: {from: Subject, pattern: '^(OAS1_\d+)'}
          visit: {from: Subject, pattern: '_(MR\d)'}
      - &oasis1-brain
        file: oasis1/ants_brain_volumes.csv
        columns: {<<: *oasis1-ids, BrainVolume: BrainVolumes}
      - file: oasis1/demographics.csv
        features: []
        columns: &oasis1-people
          <<: *oasis1-ids
          site: {default: OASIS}
          diagnosis:
            from: CDR
            labels: &cdr {"0": CN, "0.5": MCI, "1": Dementia, "2": Dementia}
            default: CN

  ixi-freesurfer:
    title: Healthy adults from IXI, with FreeSurfer cortical thickness
    kind: open
    terms: CC BY-SA 3.0
    citation: https://brain-development.org/ixi-dataset
    credit: >-
      Data were provided by [IXI](https://brain-development.org/ixi-dataset) (CC BY-SA 3.0).
      FreeSurfer tables from
      [PCNtoolkit-demo](https://github.com/predictive-clinical-neuroscience/PCNtoolkit-demo).
    software: FreeSurfer
    leave_out: *ixi-conflicts
    tables:
      - file: ixi/freesurfer_thickness.csv
        required: true
        columns: {subject: *ixi-id, diagnosis: {default: CN}}
        ignore: ["*MeanThickness*", BrainSegVolNotVent]
      - *ixi-people
      - file: ixi/euler.csv
        columns: {subject: *ixi-id}
      - file: ixi/ants_brain_volumes.csv  # only its scan names say where each person was scanned
        features: []
        columns: {subject: *ixi-ants-id, site: *ixi-site}

  oasis1:
    title: OASIS-1, one scan each of adults with and without dementia
    kind: open
    terms: OASIS data use agreement (https://www.oasis-brains.org); ANTs tables, Apache-2.0.
    citation: doi:10.1162/jocn.2007.19.9.1498
    credit: >-
      Data were provided by [OASIS](https://www.oasis-brains.org). OASIS-1: Cross-Sectional:
      Principal Investigators: D. Marcus, R. Buckner, J. Csernansky, J. Morris; P50 AG05681,
      P01 AG03991, P01 AG026276, R01 AG021910, P20 MH071616, U24 RR021382. Thickness tables from
      [PaperANTsX](https://github.com/ntustison/PaperANTsX) (Apache-2.0).
    software: ANTs
    defaults: {start_stage: CN, end_stage: MCI, min_age: 60}
    notes:
      - &very-mild >-
        OASIS calls a Clinical Dementia Rating of 0.5 very mild dementia. Showing it as the middle
        stage, MCI, is Morpho's choice.
      - *young
      - Second visits are rescans within 90 days. They measure scan-to-scan noise, not change.
      - *ants
    tables:
      - *oasis1-thickness
      - *oasis1-brain
      - file: oasis1/demographics.csv
        features: [MMSE, nWBV]
        columns:
          <<: *oasis1-people
          years: {from: Delay, default: "0", unit: days}
          eTIV: {unit: cm3}
      - file: oasis1/freesurfer_volumes.csv
        features: ["* VOLUME"]
        # This file's demographic columns belong to other people, and three volumes are blank or 0.
        ignore: [ID, Subject, Age, M/F, "*choroid-plexus*", WM-hypointensities VOLUME]
        columns:
          subject: {from: ASEG, pattern: '^(OAS1_\d+)'}
          visit: {from: ASEG, pattern: '_(MR\d)'}

  oasis2:
    title: OASIS-2, repeated scans of older adults
    kind: open
    terms: OASIS data use agreement (https://www.oasis-brains.org)
    citation: doi:10.1162/jocn.2009.21407
    credit: >-
      Data were provided by [OASIS](https://www.oasis-brains.org). OASIS-2: Longitudinal: Principal
      Investigators: D. Marcus, R. Buckner, J. Csernansky, J. Morris; P50 AG05681, P01 AG03991,
      P01 AG026276, R01 AG021910, P20 MH071616, U24 RR021382.
    defaults: {start_stage: CN, end_stage: MCI}
    notes:
      - *very-mild
      - The program that measured the hippocampi is not documented.
    tables:
      - file: oasis2/visits.csv
        features: [MMSE, nWBV]
        ignore: [Group]  # says who converted later
        columns:
          years: {from: MR Delay, unit: days}
          sex: M/F
          site: {default: OASIS}
          diagnosis: {from: CDR, labels: *cdr}
          PTEDUCAT: EDUC
          eTIV: {unit: cm3}
      - file: oasis2/hippocampus.csv
        columns: {Left-Hippocampus: LeftHippoVol, Right-Hippocampus: RightHippoVol}

  paquid:
    title: PAQUID sample, twenty years of cognitive tests in older adults
    kind: open
    terms: GPL (>= 2), as part of the R package lcmm
    citation: Letenneur et al. 1994, Int J Epidemiol 23:1256
    credit: >-
      Data are the PAQUID sample (Letenneur et al. 1994) distributed with the R package
      [lcmm](https://github.com/CecileProust-Lima/lcmm) (GPL >= 2).
    defaults: {start_stage: CN, end_stage: Dementia, horizon_years: 5}
    notes:
      - PAQUID has no MCI stage, so CN means "not demented". The type of dementia is not given.
    tables:
      - file: paquid/paquid.rda
        # `dem` and `agedem` date each diagnosis, and are then removed.
        features: [MMSE, BVRT, IST, HIER, CESD, dem, agedem]
        columns:
          sex: {from: male, labels: {"0": F, "1": M}}
          diagnosis: {default: CN}

  paquid-deaths:
    title: Another PAQUID sample, with ages at diagnosis and at death and no test scores
    kind: open
    terms: GPL (>= 2), as part of the R package SmoothHazard
    citation: Joly et al. 2002, doi:10.1093/biostatistics/3.3.433
    credit: >-
      Data are the PAQUID sample (Joly et al. 2002) distributed with the R package
      [SmoothHazard](https://cran.r-project.org/package=SmoothHazard) (GPL >= 2).
    defaults: {start_stage: CN, end_stage: Dementia, horizon_years: 10}
    notes:
      - >-
        The file gives only each person's entry, last visit without dementia, diagnosis, and death
        or last news. CN means "not demented". These people cannot be joined to `paquid`.
    features: [school_certificate]
    tables:
      - file: paquid-deaths/Paq1000.txt

  adni:
    title: Alzheimer's Disease Neuroimaging Initiative, the papers' own cohort
    kind: restricted
    terms: ADNI data use agreement; participant-level data may not be shared.
    citation: https://adni.loni.usc.edu
    access: >-
      Apply for access at https://adni.loni.usc.edu, download the tables listed under "Use your
      own data" in the book into one folder, and give that folder's path as the cohort.

files:
  ixi/ants_thickness.csv:
    url: https://raw.githubusercontent.com/ntustison/PaperANTsX/b1fdc63f65ca6eb7e56887df0cd665fa8f2b312a/Data/IXI/antsThickness.csv
    sha256: a7d18b61c5130a36f01340c4c0a15aa73f3bb282a1cb10f5c804edd1da25a067
  ixi/ants_brain_volumes.csv:
    url: https://raw.githubusercontent.com/ntustison/PaperANTsX/b1fdc63f65ca6eb7e56887df0cd665fa8f2b312a/Data/IXI/antsBrainVolumes.csv
    sha256: b0ce1afd47e35b906d920e3cfa99a15092436aea30b575918bf5fd20d33e38e6
  ixi/freesurfer_thickness.csv:
    url: https://raw.githubusercontent.com/predictive-clinical-neuroscience/PCNtoolkit-demo/81967c1e158feeaa3651aed6decee80f3018a563/data/IXI_aparc_thickness.csv
    sha256: 8ef851d1c1edf8f0a90078df818e49579fff9f96a84769542088f3545887b964
  ixi/age_sex.csv:
    url: https://raw.githubusercontent.com/predictive-clinical-neuroscience/PCNtoolkit-demo/81967c1e158feeaa3651aed6decee80f3018a563/data/IXI_age_gender.csv
    sha256: 278b1dc4ce54ab4885aab709f8266227ef3af3527ba1fe1856f74947cdfab006
  ixi/euler.csv:
    url: https://raw.githubusercontent.com/predictive-clinical-neuroscience/PCNtoolkit-demo/81967c1e158feeaa3651aed6decee80f3018a563/data/ixi_euler.csv
    sha256: dbe093f1213704e65fd8905385106d49a8c022eede364a03b3331baa32ace88a
  oasis1/ants_thickness.csv:
    url: https://raw.githubusercontent.com/ntustison/PaperANTsX/b1fdc63f65ca6eb7e56887df0cd665fa8f2b312a/Data/Oasis/antsThickness.csv
    sha256: 586b8859dbfeae49728738df41ed28e2601cc93a176a8cee830b59d72217cb05
  oasis1/ants_brain_volumes.csv:
    url: https://raw.githubusercontent.com/ntustison/PaperANTsX/b1fdc63f65ca6eb7e56887df0cd665fa8f2b312a/Data/Oasis/antsBrainVolumes.csv
    sha256: 8f45c4a182ea930aa156d85ba01f5c1d2f1e0b7bf314a6157a425a640d857d32
  oasis1/demographics.csv:
    url: https://raw.githubusercontent.com/ntustison/PaperANTsX/b1fdc63f65ca6eb7e56887df0cd665fa8f2b312a/Data/Oasis/oasis.csv
    sha256: 202cb3edd50eeb9b012621b7eeff4ab605dfdc6caf7290fdddbdc8731a2df06f
  oasis1/freesurfer_volumes.csv:
    url: https://raw.githubusercontent.com/carpentries-incubator/SDC-BIDS-sMRI/2f38bbd4c0a0a47fda3b4f5770d431df1ac8d835/_extras/5_OtherFiles/OASIS_FS_ASEG.csv
    sha256: 2434af35c72f4959c94ee2b514d1e97e718019af63c3a2352b4fc61d8ddb9ff8
  oasis2/visits.csv:
    url: https://raw.githubusercontent.com/stnava/RMI/553c409f11c20d9004f769e6e80a313f11da60ad/tomfletcher/oasis_longitudinal.csv
    sha256: d2f0a15ff35fa4a65c35c064b848fc1b396e9d2f4aec935c88d6e1588d31d40e
  oasis2/hippocampus.csv:
    url: https://raw.githubusercontent.com/stnava/RMI/553c409f11c20d9004f769e6e80a313f11da60ad/tomfletcher/oasis_longitudinal_hippocampus.csv
    sha256: 1e062d01f8e8c2818859684c1c40a627aa8e9b7a0c1877801f58e9399c97ee29
  paquid/paquid.rda:
    url: https://raw.githubusercontent.com/CecileProust-Lima/lcmm/c7fa7c227d8be5a180f3ad9a2d66284609ce9e5d/data/paquid.rda
    sha256: 7f9e11d1831507c0de8b340138f4afed9211acefe8da61f7bec2dc0d643fef33
  paquid-deaths/Paq1000.txt:
    url: https://raw.githubusercontent.com/cran/SmoothHazard/b4d7c0eabf7a1a2a6eb65f324e4bd3686f50fd6c/data/Paq1000.txt
    sha256: a9bbd246c25d573a313ccd2c46d8b61e53c8e1a03d905cab27c7472775cf99e0
