from .ageing import AgeingAndDisease
from .anchored import AnchoredIsomap, AnchoredMDS
from .atlas import PathAtlas
from .autoencoder import Autoencoder
from .calibrated_svm import CalibratedSVM
from .centiles import CentileModel
from .clusters import SameSizeKMeans
from .lle import LLEMap
from .normative import NormativeScores, SiteOffsets
from .penalised import PenalisedScore
from .progression import ProgressionModel
from .records import RecordsTransformer
from .screening import ICCScreen, ScaledFeatures
from .spectral import SpectralMap
from .survival import HazardModel
from .tsne import TSNEMap
from .umap_map import PCAMap, UMAPMap
from .visit_map import VisitMap

__all__ = [
    "AgeingAndDisease",
    "AnchoredIsomap",
    "AnchoredMDS",
    "Autoencoder",
    "CalibratedSVM",
    "CentileModel",
    "HazardModel",
    "ICCScreen",
    "LLEMap",
    "NormativeScores",
    "PCAMap",
    "PathAtlas",
    "PenalisedScore",
    "ProgressionModel",
    "RecordsTransformer",
    "SameSizeKMeans",
    "ScaledFeatures",
    "SiteOffsets",
    "SpectralMap",
    "TSNEMap",
    "UMAPMap",
    "VisitMap",
]
