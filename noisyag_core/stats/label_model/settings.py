"""Every number of the label model that is set by hand."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """The label model's settings. The equations that use them are in the three parts' files."""

    # The base model.
    scores: tuple[str, ...] = ("ridge", "neighbours", "means")
    neighbours: int = 48
    neighbour_floor: float = 0.02
    own_model_floor: float = 1e-3
    weight_penalty: float = 1e-3
    profile_drop: float = 5.41
    least_kappa: float = 0.1
    fewest_in_class: int = 10
    always_rare: int = 3
    rare_below_typical: float = 3.0

    # The centroid prior.
    rounds: int = 8
    sharpening: float = 2.5
    own_cluster_share: float = 0.25
    most_slip_rate: float = 0.1
    cosine_to_rank: float = 0.8
    cosine_to_train: float = 0.9
    least_kept: float = 0.5
    least_moved: float = 0.065
    most_moved: float = 0.15
    assumed_rate: float = 0.2
    votes_weight: float = 0.45
    centroid_weight: float = 0.8
    centroid_floor: float = 0.01
    discount: float = 0.4
    shifts_to_clusters: bool = True

    # The calibration on checks.
    half_life: float = 50.0
    shares_lead: float = 1.0
    reads_words: bool = True
    kernel_width: float = 0.5
    kernel_penalty: float = 1.5
    class_amplitude: float = 4.0
    same_label_amplitude: float = 1.0
    class_weight: float = 1.0
    late_mistake_weight: float = 5.0
    early_mistake_weight: float = 2.0
    prior_strength: float = 2.0
    least_prior_size: float = 0.5
    most_prior_size: float = 2.5
    frequency_prior_size: float = 2.0
    frequency_smoothing: float = 0.5


DEFAULTS = Settings()
